#include "proxy/origin/text.h"

#include <boost/locale/utf.hpp>

namespace seawall::proxy {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool is_utf8(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  for (const char* next = bytes.begin(); next != bytes.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, bytes.end()))) return false;
  }
  return true;
}

std::string in_quotes(std::string_view text, char escape) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == escape) quoted += escape;
    quoted += letter;
  }
  return quoted + '"';
}

}  // namespace seawall::proxy
