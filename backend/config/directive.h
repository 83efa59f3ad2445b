#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/config/config.h"
#include "wire/result.h"

namespace seawall::backend {

/// One setting of redis.conf, CONFIG GET and CONFIG SET.
struct Directive {
  enum class When : uint8_t {
    any_time,
    at_start,
    /// While running only if enable-protected-configs allows.
    if_permitted,
  };

  /// How its text goes into a Config and comes out again.
  struct Access {
    std::function<Status(Config&, std::string_view)> set;
    std::function<std::string(const Config&)> get;
    /// Whether its value is several words.
    bool is_list = false;
  };

  std::string_view name;
  Access access;
  When when = When::any_time;
  /// An older name that means the same.
  std::string_view alias;
};

const std::vector<Directive>& all_directives();
/// By either name, in any letter case; null if there is none.
const Directive* find_directive(std::string_view name);

/// Directives of Redis that have no meaning here.
std::vector<Directive> foreign_directives();

}  // namespace seawall::backend
