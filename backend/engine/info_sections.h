#pragma once

#include <set>

#include "backend/engine/info_page.h"
#include "wire/commands/command.h"
#include "wire/net/event_loop.h"

namespace seawall::wire {
class Server;
}

/// What a node's INFO and a sentinel's have in common.
namespace seawall::backend {

class AskedSections {
 public:
  explicit AskedSections(wire::Args names);
  /// Whether the section is asked for. If so, its title is written.
  bool begin(InfoPage& page, std::string_view title, bool by_default = true) const;

 private:
  std::set<std::string> names_;
};

void describe_process(InfoPage& page, wire::Server& server, std::string_view run_id,
                      wire::Clock::time_point started);
void describe_cpu(InfoPage& page);

}  // namespace seawall::backend
