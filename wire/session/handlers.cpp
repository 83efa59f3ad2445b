#include "wire/session/handlers.h"

#include <vector>

#include "wire/session/client.h"
#include "wire/session/server.h"

namespace seawall::wire {
namespace {

/// Lists the subcommands that this program serves.
Status help(Client& client, Arguments args, Reply& out) {
  const Command& container = *command_named(args[0]);
  const size_t mark = out.mark();
  size_t lines = 1;
  out.status(upper(container.name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
  for (const Command& child : container.children()) {
    if (!client.server().service().serves(child)) continue;
    std::string line = upper(child.name.substr(container.name.size() + 1));
    for (int word = 2; word < std::abs(child.arity); ++word) line += " <arg>";
    out.status(child.arity < 0 ? line + " [<arg> ...]" : line);
    ++lines;
  }
  out.array_at(mark, lines);
  return {};
}

std::vector<SessionHandler> bind_handlers() {
  std::vector<SessionHandler> handlers(all_commands().size());
  for (const Command& command : all_commands()) {
    if (command.name.ends_with("|help")) handlers[command.id] = help;
  }
  for (const auto family :
       {login_commands(), client_commands(), acl_commands(), catalogue_commands()}) {
    for (const auto& [name, handler] : family) handlers[command_named(name)->id] = handler;
  }
  return handlers;
}

}  // namespace

SessionHandler session_handler(const Command& command) {
  static const std::vector<SessionHandler> handlers = bind_handlers();
  return handlers[command.id];
}

}  // namespace seawall::wire
