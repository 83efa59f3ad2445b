#pragma once

#include "backend/sentinel/station.h"
#include "wire/arguments.h"
#include "wire/reply.h"

/// The commands that only a sentinel has, or that it answers in its own way.
namespace seawall::backend::sentinel {

using wire::Arguments;
using wire::Reply;

/// On an error it has written nothing.
using Handler = Status (*)(Station& station, Arguments args, Reply& out);

struct Binding {
  std::string_view name;
  Handler handler;
};

/// Those that only read, and those that change something.
std::span<const Binding> query_commands();
std::span<const Binding> control_commands();

/// The group that the next argument names.
inline Result<Group*> named_group(Station& station, Arguments& args) {
  const auto found = station.sentinel.groups().find(args.next());
  if (found == station.sentinel.groups().end()) return Error("ERR No such master with that name");
  return &found->second;
}

}  // namespace seawall::backend::sentinel
