#pragma once

#include "proxy/console.h"
#include "wire/session/service.h"

namespace seawall::proxy {

/// The SEAWALL commands, and the lines of INFO that say the same as STATS. Any event loop may call
/// it.
class SeawallCommands {
 public:
  explicit SeawallCommands(Console& console) : console_(console) {}

  wire::Progress run(wire::Client& client, const wire::Request& request) const;
  std::string info() const;

 private:
  /// Writes nothing if it fails.
  Status answer(const wire::Request& request, int db, wire::Reply& out) const;
  wire::Progress reload(wire::Client& client) const;
  OriginLoad origin_load() const;
  void stats(wire::Reply& out) const;
  Status hot_keys(wire::Args args, wire::Reply& out) const;
  /// Starts `job` for the rules that have this `match`, or for the one at this position.
  Status start(std::string_view name, Status (Rule::*job)(), wire::Reply& out) const;

  Console& console_;
};

}  // namespace seawall::proxy
