#include "proxy/origin/id_type.h"

#include <cctype>

#include "proxy/origin/text.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy {

bool matches_only_itself(IdType type, std::string_view id) {
  switch (type) {
    case IdType::bytes: return true;
    case IdType::integer: return wire::parse_integer(id) || !looks_numeric(id);
    // Sixteen bytes may be a UUID as MySQL keeps it.
    case IdType::uuid: return id.size() != 16 && canonical_uuid(id).value_or(std::string(id)) == id;
    case IdType::inexact: return false;
  }
  return false;
}

std::optional<std::string> canonical_integer(std::string_view id) {
  id = trim(id);
  if (id.starts_with('+') && !id.starts_with("+-")) id.remove_prefix(1);
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(id.begin(), id.end(), number);
  if (error != std::errc() || stop != id.end()) return std::nullopt;
  return std::to_string(number);
}

std::optional<std::string> canonical_uuid(std::string_view id) {
  if (id.starts_with('{') && id.ends_with('}')) id = id.substr(1, id.size() - 2);
  std::string digits;
  for (size_t i = 0; i < id.size(); ++i) {
    const bool between_groups = digits.size() % 4 == 0 && i > 0 && i + 1 < id.size();
    if (id[i] == '-' && between_groups && id[i - 1] != '-') continue;
    if (!std::isxdigit(static_cast<unsigned char>(id[i]))) return std::nullopt;
    digits += wire::to_lower(id[i]);
  }
  if (digits.size() != 32) return std::nullopt;
  for (const size_t position : {20, 16, 12, 8}) digits.insert(position, 1, '-');
  return digits;
}

bool looks_numeric(std::string_view id) {
  return trim(id).find_first_not_of("0123456789+-.eE") == std::string_view::npos;
}

}  // namespace seawall::proxy
