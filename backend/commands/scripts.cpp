// Running and killing scripts and functions, and the cache of scripts.

#include "backend/commands/databases.h"
#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "backend/scripting/scripting.h"

namespace seawall::backend {
namespace {

Result<size_t> count_keys(const Arguments& args) {
  const int64_t count = TRY(wire::to_integer(args[2]));
  if (count < 0) return Error("ERR Number of keys can't be negative");
  if (count > std::ssize(args) - 3) {
    return Error("ERR Number of keys can't be greater than number of args");
  }
  return count;
}

Outcome run(Context& ctx, const Arguments& args, Interpreter& interpreter, const Script& script,
            size_t keys, Reply& out) {
  if (args.command().is(wire::flag::readonly) && script.flags.declared &&
      !script.flags.no_writes()) {
    return Error("ERR Can not execute a script with write flag using *_ro command.");
  }
  if (ctx.engine.cluster() && script.flags.refuses_cluster()) {
    return Error("ERR Can not run script on cluster, 'no-cluster' flag is set.");
  }
  interpreter.run(ctx, args, script, keys, ctx.engine.scripting().watchdog, out);
  return done;
}

Outcome eval(Context& ctx, Arguments args, Reply& out) {
  ScriptCache& scripts = ctx.engine.scripting().scripts;
  const size_t keys = TRY(count_keys(args));
  const Script* script = TRY(scripts.add(args[1], false));
  return run(ctx, args, scripts.interpreter(), *script, keys, out);
}

Outcome evalsha(Context& ctx, Arguments args, Reply& out) {
  ScriptCache& scripts = ctx.engine.scripting().scripts;
  const size_t keys = TRY(count_keys(args));
  const Script* script = scripts.find(args[1]);
  if (!script) return Error("NOSCRIPT No matching script. Please use EVAL.");
  return run(ctx, args, scripts.interpreter(), *script, keys, out);
}

Outcome fcall(Context& ctx, Arguments args, Reply& out) {
  FunctionLibraries& functions = ctx.engine.scripting().functions;
  const Script* function = functions.find(args[1]);
  if (!function) return Error("ERR Function not found");
  if (!wire::parse_integer(args[2])) return Error("ERR Bad number of keys provided");
  return run(ctx, args, functions.interpreter(), *function, TRY(count_keys(args)), out);
}

template <ScriptKind kind>
Outcome kill(Context& ctx, Arguments /*args*/, Reply& out) {
  TRY(ctx.engine.scripting().watchdog.kill(kind));
  out.ok();
  return done;
}

Outcome script_load(Context& ctx, Arguments args, Reply& out) {
  out.bulk(TRY(ctx.engine.scripting().scripts.add(args.next(), true))->name);
  return done;
}

Outcome script_exists(Context& ctx, Arguments args, Reply& out) {
  out.array(args.remaining());
  while (args.more()) out.integer(ctx.engine.scripting().scripts.find(args.next()) != nullptr);
  return done;
}

Outcome script_flush(Context& ctx, Arguments args, Reply& out) {
  if (!has_only_flush_mode(args)) return Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  ctx.engine.scripting().scripts.clear();
  out.ok();
  return done;
}

Outcome script_debug(Context& /*ctx*/, Arguments args, Reply& out) {
  if (!args.take("no")) return Error("ERR there is no Lua debugger here; use redis.log");
  out.ok();
  return done;
}

}  // namespace

Family script_commands() {
  static constexpr Binding bindings[] = {{"eval", eval},
                                         {"eval_ro", eval},
                                         {"evalsha", evalsha},
                                         {"evalsha_ro", evalsha},
                                         {"fcall", fcall},
                                         {"fcall_ro", fcall},
                                         {"script|load", script_load},
                                         {"script|exists", script_exists},
                                         {"script|flush", script_flush},
                                         {"script|debug", script_debug},
                                         {"script|kill", kill<ScriptKind::eval>},
                                         {"function|kill", kill<ScriptKind::function>}};
  return bindings;
}

}  // namespace seawall::backend
