#pragma once

#include <optional>
#include <vector>

#include "proxy/guard/cache.h"
#include "proxy/guard/caller.h"
#include "proxy/guard/jitter.h"

namespace seawall::proxy {

/// What a command means to the guard.
struct CommandRole {
  enum class Effect : uint8_t { none, flush_db, flush_all, multi, select, seawall };

  std::optional<ReadKind> read;
  std::optional<TtlCommand> ttl;
  /// Empty for a command that changes none of its keys.
  std::optional<OwnWrite> write;
  Effect effect = Effect::none;
};

/// By command id.
std::vector<CommandRole> command_roles();

}  // namespace seawall::proxy
