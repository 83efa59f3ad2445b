#pragma once

#include <climits>

#include "backend/commands/context.h"

namespace seawall::backend {

inline Result<uint32_t> to_database(const Context& ctx, int64_t number) {
  if (number >= 0 && number < ctx.keyspace.databases()) return static_cast<uint32_t>(number);
  return Error("ERR DB index is out of range");
}

inline Result<uint32_t> parse_database(const Context& ctx, std::string_view word) {
  return to_database(ctx, TRY(wire::to_integer(word, INT_MIN, INT_MAX)));
}

/// Takes SYNC or ASYNC, which mean the same here, and says whether the request ends there.
inline bool has_only_flush_mode(Arguments& args) {
  if (!args.take("sync")) args.take("async");
  return !args.more();
}

// These three run alone.

/// Without `db`, all of them.
void clear_databases(Context& ctx, std::optional<uint32_t> db);
/// Moves the keys of `loaded` into an empty store of which no snapshot is being taken.
void replace_databases(Context& ctx, Keyspace& loaded);
/// DEBUG RELOAD and LOADAOF.
Status reload_data(Context& ctx, bool from_log, bool saves_first);

}  // namespace seawall::backend
