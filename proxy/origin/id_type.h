#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace seawall::proxy {

/// How a database compares the id column with an id.
enum class IdType {
  bytes,    ///< byte for byte
  integer,  ///< as numbers: 007 matches 7
  uuid,     ///< as UUIDs: letter case and hyphens do not matter
  inexact,  ///< in a way that only the database knows, such as a case-blind collation
};

/// Whether `id` can match a row only if the database lists that row under exactly these bytes.
/// Only then does a filter of the listed ids prove an absence; other ids need a look-up.
bool matches_only_itself(IdType type, std::string_view id);

/// How a 64-bit integer column, or a UUID column, writes `id`; empty if it cannot hold it.
std::optional<std::string> canonical_integer(std::string_view id);
std::optional<std::string> canonical_uuid(std::string_view id);

/// Whether `id` has only the characters of a decimal number.
bool looks_numeric(std::string_view id);

}  // namespace seawall::proxy
