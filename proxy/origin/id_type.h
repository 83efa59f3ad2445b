#pragma once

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

}  // namespace seawall::proxy
