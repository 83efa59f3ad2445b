#pragma once

#include "proxy/guard/guard.h"
#include "wire/request.h"

namespace seawall::proxy {

/// The SEAWALL commands, and the lines of INFO that say the same as STATS. Any thread may call it.
class SeawallCommands {
 public:
  SeawallCommands(const Config& config, const Origins& origins, const Guard& guard)
      : config_(config), origins_(origins), guard_(guard) {}

  /// Writes nothing if it fails.
  Status run(const wire::Request& request, int db, wire::Reply& out) const;
  std::string info() const;

 private:
  OriginLoad origin_load() const;
  void stats(wire::Reply& out) const;
  Status hot_keys(wire::Args args, wire::Reply& out) const;
  /// Starts `job` for the rules that have this `match`, or for the one at this position.
  Status start(std::string_view name, Status (Rule::*job)(), wire::Reply& out) const;

  const Config& config_;
  const Origins& origins_;
  const Guard& guard_;
};

}  // namespace seawall::proxy
