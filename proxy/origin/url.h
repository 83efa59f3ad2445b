#pragma once

#include <map>
#include <optional>
#include <string>

namespace seawall::proxy {

/// The parts of a URL, each decoded.
struct Url {
  std::string user;
  std::string password;
  std::string host;
  std::string port;
  std::string path;
  std::map<std::string, std::string> options;
};

std::optional<Url> parse_url(const std::string& text);

/// `text` with all but letters, digits and `-._~` percent-encoded.
std::string escape_for_url(std::string_view text);

}  // namespace seawall::proxy
