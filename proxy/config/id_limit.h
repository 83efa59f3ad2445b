#pragma once

#include "proxy/config/config.h"

namespace seawall::proxy {

/// Far more than PostgreSQL or MySQL can index, and far less than would fail a query for its size.
inline constexpr size_t max_id_bytes = size_t{64} << 10;

/// Whether the id is absent for its length alone. A rule that never looks at ids has no limit.
inline bool is_too_long(const RuleConfig& rule, std::string_view id) {
  return id.size() > max_id_bytes &&
         (rule.load || rule.filter || rule.id.form() != IdCheck::Form::any);
}

}  // namespace seawall::proxy
