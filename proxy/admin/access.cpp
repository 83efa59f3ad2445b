#include "proxy/admin/access.h"

#include <openssl/evp.h>

#include "proxy/config/config.h"
#include "wire/request.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

/// Empty if it is not Base64.
std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  bytes.resize(std::max(size - text.ends_with("=") - text.ends_with("=="), 0));
  return bytes;
}

}  // namespace

bool names_loopback(std::string_view host) {
  const bool has_port = host.find(':') != std::string_view::npos && !host.ends_with(']');
  const Result<Address> address = parse_address(wire::lower(host) + (has_port ? "" : ":80"));
  return address.ok() && address->is_local();
}

std::shared_ptr<const wire::Permissions> log_in(const wire::Users& users,
                                                std::string_view authorization) {
  const size_t blank = authorization.find(' ');
  if (blank == std::string_view::npos) return nullptr;
  const std::string_view scheme = authorization.substr(0, blank);
  std::string password(authorization.substr(blank + 1));
  std::shared_ptr<wire::User> user;
  if (wire::is_word(scheme, "basic")) {
    const std::string login = from_base64(password);
    const size_t colon = login.find(':');
    if (colon == std::string::npos) return nullptr;
    user = users.find(login.substr(0, colon));
    password = login.substr(colon + 1);
  } else if (!wire::is_word(scheme, "bearer")) {
    return nullptr;
  }
  const auto permissions = (user ? user : users.default_user())->permissions();
  return permissions->needs_password() && permissions->accepts(password) ? permissions : nullptr;
}

bool may_run(const wire::Permissions& user, std::string_view subcommand) {
  const std::array<std::string_view, 2> words{"seawall", subcommand};
  return !user.check(wire::Request::of(words));
}

}  // namespace seawall::proxy
