#include "wire/net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "wire/net/tls_session.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

using Verify = TlsOptions::Verify;

Status check(int64_t result, std::string_view what, std::string_view name) {
  if (result > 0) return {};
  return fail("cannot use the TLS {} {}: {}", what, name, take_tls_error());
}

Status choose_protocols(SSL_CTX* context, const std::string& list) {
  constexpr std::pair<std::string_view, uint64_t> versions[] = {{"tlsv1", SSL_OP_NO_TLSv1},
                                                                {"tlsv1.1", SSL_OP_NO_TLSv1_1},
                                                                {"tlsv1.2", SSL_OP_NO_TLSv1_2},
                                                                {"tlsv1.3", SSL_OP_NO_TLSv1_3}};
  SSL_CTX_set_options(context, SSL_OP_NO_SSL_MASK);
  const std::string_view names = list.empty() ? std::string_view("TLSv1.2 TLSv1.3") : list;
  for (const std::string_view name : split(names, " ")) {
    const auto* const known = std::find_if(std::begin(versions), std::end(versions),
                                           [&](auto& one) { return is_word(name, one.first); });
    if (known == std::end(versions)) {
      return fail("{} is no TLS protocol: use TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3", name);
    }
    SSL_CTX_clear_options(context, known->second);
  }
  return {};
}

Status choose_ciphers(SSL_CTX* context, const TlsOptions& options) {
  if (options.prefer_server_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  if (const std::string& list = options.ciphers; !list.empty()) {
    TRY(check(SSL_CTX_set_cipher_list(context, list.c_str()), "ciphers", list));
  }
  if (const std::string& list = options.ciphersuites; !list.empty()) {
    TRY(check(SSL_CTX_set_ciphersuites(context, list.c_str()), "cipher suites", list));
  }
  const std::string& path = options.dh_params_file;
  if (path.empty()) return {};
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(path.c_str(), "r"), BIO_free);
  EVP_PKEY* const parameters = file ? PEM_read_bio_Parameters(file.get(), nullptr) : nullptr;
  const int taken = parameters ? SSL_CTX_set0_tmp_dh_pkey(context, parameters) : 0;
  if (taken == 0) EVP_PKEY_free(parameters);
  return check(taken, "DH parameters", path);
}

Status load_identity(SSL_CTX* context, const TlsOptions& options) {
  const std::string& key = options.key.empty() ? options.cert : options.key;
  TRY(check(SSL_CTX_use_certificate_chain_file(context, options.cert.c_str()), "certificate",
            options.cert));
  // Even an empty password is handed over, or OpenSSL would ask for one on the terminal.
  SSL_CTX_set_default_passwd_cb_userdata(context, const_cast<char*>(options.key_password.c_str()));
  const int loaded = SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM);
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  return check(loaded > 0 ? SSL_CTX_check_private_key(context) : 0, "key", key);
}

Status load_authorities(SSL_CTX* context, const TlsOptions& options, bool is_server) {
  if (options.verify == Verify::no) return {};
  const int required = options.verify == Verify::yes ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | required, nullptr);
  if (const std::string& file = options.ca_file; !file.empty()) {
    TRY(check(SSL_CTX_load_verify_file(context, file.c_str()), "authority", file));
  }
  if (const std::string& folder = options.ca_folder; !folder.empty()) {
    TRY(check(SSL_CTX_load_verify_dir(context, folder.c_str()), "authorities in", folder));
  }
  if (!options.ca_file.empty() || !options.ca_folder.empty()) return {};
  if (is_server) return Error("checking the certificates of clients needs a TLS authority");
  return check(SSL_CTX_set_default_verify_paths(context), "authorities of", "the system");
}

void keep_sessions(SSL_CTX* context, const TlsOptions& options) {
  constexpr unsigned char owner[] = "seawall";
  SSL_CTX_set_session_id_context(context, owner, sizeof owner);
  SSL_CTX_sess_set_cache_size(context, options.session_cache_size);
  SSL_CTX_set_timeout(context, options.session_seconds);
  if (options.session_caching) return;
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
}

}  // namespace

Result<std::shared_ptr<Tls>> Tls::for_server(const TlsOptions& options) {
  if (options.cert.empty()) return Error("serving TLS needs a certificate");
  return load(options, true);
}

Result<std::shared_ptr<Tls>> Tls::for_client(const TlsOptions& options) {
  return load(options, false);
}

Result<std::shared_ptr<Tls>> Tls::load(const TlsOptions& options, bool is_server) {
  ERR_clear_error();
  const std::shared_ptr<SSL_CTX> handle(
      SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method()), SSL_CTX_free);
  SSL_CTX* const context = handle.get();
  TRY(check(context != nullptr, "library", "OpenSSL"));
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_read_ahead(context, 1);
  // Its two record buffers are twice the rest of a connection, which would keep them between
  // requests.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  TRY(choose_protocols(context, options.protocols));
  TRY(choose_ciphers(context, options));
  if (!options.cert.empty()) TRY(load_identity(context, options));
  TRY(load_authorities(context, options, is_server));
  if (is_server) keep_sessions(context, options);
  auto tls = std::make_shared<Tls>();
  tls->context_ = {handle, is_server, options.verify_name, options.server_name};
  return tls;
}

}  // namespace seawall::wire
