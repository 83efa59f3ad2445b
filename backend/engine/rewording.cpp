// The effects that can be read off the data once their command has run.

#include "backend/engine/change_log.h"
#include "backend/types/hash.h"
#include "wire/commands/table.h"

namespace seawall::backend {
namespace {

using wire::command_id;
using wire::NumberText;

/// Also one that has expired, as after a SET with a time in the past.
const Entry* stored(const Context& ctx, std::string_view key) {
  const uint64_t hash = ctx.hash_of(key);
  return ctx.keyspace.table_for(ctx.db, hash).entries().find(key, hash);
}

void log_deadline(Context& ctx, std::string_view key) {
  const Entry* entry = stored(ctx, key);
  if (!entry) return ctx.log_as({"DEL", key});
  if (entry->deadline() == never) return ctx.log_as({"PERSIST", key});
  ctx.log_as({"PEXPIREAT", key, NumberText(entry->deadline())});
}

void log_restore(Context& ctx, Args args) {
  const Entry* entry = stored(ctx, args[1]);
  if (!entry) return ctx.log_as({"DEL", args[1]});
  const NumberText deadline(entry->deadline() == never ? 0 : entry->deadline());
  std::vector<std::string_view> words{"RESTORE", args[1], deadline};
  words.insert(words.end(), args.begin() + 3, args.end());
  words.emplace_back("ABSTTL");
  ctx.log_as(words);
}

}  // namespace

bool reword(Context& ctx, const wire::Request& request) {
  const Args args = request.args;
  switch (request.command->id) {
    case command_id("set"):
      if (args.size() == 3) return false;
      [[fallthrough]];
    case command_id("setex"):
    case command_id("psetex"):
    case command_id("incrbyfloat"): ctx.log_string(*stored(ctx, args[1])); return true;
    case command_id("expire"):
    case command_id("pexpire"):
    case command_id("expireat"):
    case command_id("pexpireat"):
    case command_id("getex"): log_deadline(ctx, args[1]); return true;
    case command_id("restore"):
    case command_id("restore-asking"): log_restore(ctx, args); return true;
    case command_id("hincrbyfloat"):
      ctx.log_field(args[1], stored(ctx, args[1])->as<Hash>(), args[2]);
      return true;
    case command_id("blmove"):
      ctx.log_as({"LMOVE", args[1], args[2], args[3], args[4]});
      return true;
    case command_id("brpoplpush"): ctx.log_as({"RPOPLPUSH", args[1], args[2]}); return true;
    default: return false;
  }
}

}  // namespace seawall::backend
