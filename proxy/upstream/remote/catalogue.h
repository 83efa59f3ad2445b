#pragma once

#include <map>
#include <string>

#include "wire/commands/command.h"
#include "wire/value.h"

namespace seawall::proxy::remote {

/// The backend's own commands, as rows like those of the command table.
class Catalogue {
 public:
  /// `reply` is COMMAND's.
  explicit Catalogue(const wire::Value& reply);
  Catalogue(const Catalogue&) = delete;

  /// Null if the backend has no such command or subcommand.
  const wire::Command* find(wire::Args words) const;
  bool has(std::string_view name) const { return rows_.contains(std::string(name)); }
  bool has_same_commands(const Catalogue& other) const;

 private:
  void add(const wire::Value& description);

  std::map<std::string, wire::Command> rows_;
};

}  // namespace seawall::proxy::remote
