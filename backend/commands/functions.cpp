// The libraries of functions: FUNCTION LOAD and the like.

#include "backend/commands/databases.h"
#include "backend/commands/families.h"
#include "backend/commands/scan.h"
#include "backend/engine/engine.h"
#include "backend/scripting/scripting.h"

namespace seawall::backend {
namespace {

using Merge = FunctionLibraries::Merge;

Author author_of(const Context& ctx) { return ctx.replaying ? Author::store : Author::client; }

Outcome function_load(Context& ctx, Arguments args, Reply& out) {
  Merge merge = Merge::append;
  while (args.take("replace", 1)) merge = Merge::replace;
  if (args.remaining() > 1) return fail("ERR Unknown option given: {}", args.next());
  out.bulk(TRY(ctx.engine.scripting().functions.load(args.next(), merge, author_of(ctx))));
  ctx.count_change();
  return done;
}

Outcome function_delete(Context& ctx, Arguments args, Reply& out) {
  TRY(ctx.engine.scripting().functions.remove(args.next()));
  ctx.count_change();
  out.ok();
  return done;
}

Outcome function_flush(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  if (!has_only_flush_mode(args))
    return Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  ctx.engine.scripting().functions.clear();
  ctx.count_change();
  out.ok();
  return done;
}

Outcome function_dump(Context& ctx, Arguments /*args*/, Reply& out) {
  out.bulk(ctx.engine.scripting().functions.dump());
  return done;
}

Outcome function_restore(Context& ctx, Arguments args, Reply& out) {
  const std::string_view payload = args.next();
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  const Merge merge = args.take("flush")     ? Merge::flush
                      : args.take("replace") ? Merge::replace
                                             : Merge::append;
  if (args.more() && !args.take("append")) {
    return Error(
        "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
  }
  TRY(ctx.engine.scripting().functions.restore(payload, merge, author_of(ctx)));
  ctx.count_change();
  out.ok();
  return done;
}

void describe(const Script& function, Reply& out) {
  out.map(3);
  out.bulk("name");
  out.bulk(function.name);
  out.bulk("description");
  function.description ? out.bulk(*function.description) : out.null();
  out.bulk("flags");
  out.set(std::popcount(function.flags.bits));
  for (size_t index = 0; index < ScriptFlags::names.size(); ++index) {
    if (function.flags.has(index)) out.status(ScriptFlags::names.at(index));
  }
}

void describe(const Library& library, bool with_code, Reply& out) {
  out.map(with_code ? 4 : 3);
  out.bulk("library_name");
  out.bulk(library.name);
  out.bulk("engine");
  out.bulk("LUA");
  out.bulk("functions");
  out.array(library.functions.size());
  for (const Script& function : library.functions) describe(function, out);
  if (!with_code) return;
  out.bulk("library_code");
  out.bulk(library.code);
}

Outcome function_list(Context& ctx, Arguments args, Reply& out) {
  bool with_code = false;
  std::optional<wire::Glob> pattern;
  while (args.more()) {
    if (!with_code && args.take("withcode")) {
      with_code = true;
    } else if (!pattern && args.take("libraryname")) {
      if (!args.more()) return Error("ERR library name argument was not given");
      pattern = TRY(parse_glob(wire::lower(args.next())));
    } else {
      return fail("ERR Unknown argument {}", args.next());
    }
  }
  const size_t mark = out.mark();
  size_t count = 0;
  for (const auto& [name, library] : ctx.engine.scripting().functions.all()) {
    if (pattern && !pattern->matches(wire::lower(name))) continue;
    describe(library, with_code, out);
    ++count;
  }
  out.array_at(mark, count);
  return done;
}

void describe(const Watchdog::Sighting& busy, Reply& out) {
  out.map(3);
  out.bulk("name");
  out.bulk(busy.name);
  out.bulk("command");
  out.array(busy.command.size());
  for (const std::string& word : busy.command) out.bulk(word);
  out.bulk("duration_ms");
  out.integer((wire::Clock::now() - busy.started) / std::chrono::milliseconds(1));
}

Outcome function_stats(Context& ctx, Arguments /*args*/, Reply& out) {
  const Scripting& scripting = ctx.engine.scripting();
  const auto busy = scripting.watchdog.sighting();
  if (busy && busy->kind == ScriptKind::eval) return Error(Watchdog::busy_error(busy->kind));
  out.map(2);
  out.bulk("running_script");
  busy ? describe(*busy, out) : out.null();
  out.bulk("engines");
  out.map(1);
  out.bulk("LUA");
  out.map(2);
  out.bulk("libraries_count");
  out.integer(scripting.functions.library_count());
  out.bulk("functions_count");
  out.integer(scripting.functions.function_count());
  return done;
}

}  // namespace

Family function_commands() {
  static constexpr Binding bindings[] = {
      {"function|load", function_load},       {"function|delete", function_delete},
      {"function|flush", function_flush},     {"function|dump", function_dump},
      {"function|restore", function_restore}, {"function|list", function_list},
      {"function|stats", function_stats}};
  return bindings;
}

}  // namespace seawall::backend
