// The subcommands of CLIENT that need the store: tracking, unblocking and pausing.

#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "backend/messaging/blocking.h"
#include "backend/messaging/tracking.h"

namespace seawall::backend {
namespace {

using Mode = Tracker::Mode;

struct TrackingOptions {
  int64_t redirect = 0;
  bool broadcast = false;
  bool opt_in = false;
  bool opt_out = false;
  bool no_loop = false;
  std::vector<std::string_view> prefixes;

  Mode mode() const {
    return broadcast ? Mode::broadcast
           : opt_in  ? Mode::opt_in
           : opt_out ? Mode::opt_out
                     : Mode::every_read;
  }
};

Result<TrackingOptions> parse_tracking_options(Context& ctx, Arguments& args) {
  TrackingOptions options;
  while (args.more()) {
    if (args.take("redirect", 1)) {
      if (options.redirect != 0) {
        return Error("ERR A client can only redirect to a single other client");
      }
      options.redirect = TRY(args.integer());
      if (!ctx.engine.server().clients().find(options.redirect)) {
        return Error("ERR The client ID you want redirect to does not exist");
      }
    } else if (args.take("prefix", 1)) {
      options.prefixes.push_back(args.next());
    } else if (!args.take_switch({{"bcast", &options.broadcast},
                                  {"optin", &options.opt_in},
                                  {"optout", &options.opt_out},
                                  {"noloop", &options.no_loop}})) {
      return wire::syntax_error();
    }
  }
  return options;
}

Status check_modes(const TrackingOptions& options, const Tracker* current) {
  constexpr std::string_view switching =
      "before disabling tracking for this client, and then re-enabling it with a different mode.";
  if (!options.broadcast && !options.prefixes.empty()) {
    return Error("ERR PREFIX option requires BCAST mode to be enabled");
  }
  if (current && (current->mode == Mode::broadcast) != options.broadcast) {
    return fail("ERR You can't switch BCAST mode on/off {}", switching);
  }
  if (options.broadcast && (options.opt_in || options.opt_out)) {
    return Error("ERR OPTIN and OPTOUT are not compatible with BCAST");
  }
  if (options.opt_in && options.opt_out) return Error("ERR You can't use both OPTIN and OPTOUT");
  if (current && current->mode == (options.opt_in ? Mode::opt_out : Mode::opt_in) &&
      (options.opt_in || options.opt_out)) {
    return fail("ERR You can't switch OPTIN/OPTOUT mode {}", switching);
  }
  return {};
}

Status check_prefixes(Args prefixes, const Tracker* current) {
  const auto check = [](std::string_view one, std::string_view other, std::string_view kind) {
    if (!one.starts_with(other) && !other.starts_with(one)) return Status();
    return Status(
        fail("ERR Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must not "
             "overlap.",
             one, kind, other));
  };
  constexpr size_t max_prefixes = 4096;
  constexpr size_t max_prefix_size = 1024;
  if (prefixes.size() + (current ? current->prefixes.size() : 0) > max_prefixes ||
      std::any_of(prefixes.begin(), prefixes.end(),
                  [](std::string_view prefix) { return prefix.size() > max_prefix_size; })) {
    return fail("ERR a client may follow at most {} prefixes, of {} bytes each", max_prefixes,
                max_prefix_size);
  }
  for (size_t index = 0; index < prefixes.size(); ++index) {
    if (current) {
      for (const std::string& old : current->prefixes)
        TRY(check(prefixes[index], old, "an existing"));
    }
    for (const std::string_view later : prefixes.subspan(index + 1)) {
      TRY(check(prefixes[index], later, "another provided"));
    }
  }
  return {};
}

Outcome tracking(Context& ctx, Arguments args, Reply& out) {
  const std::string_view state = args.next();
  TrackingOptions options = TRY(parse_tracking_options(ctx, args));
  out.ok();
  if (wire::is_word(state, "off")) {
    ctx.engine.tracking().stop(ctx.client);
    return done;
  }
  if (!wire::is_word(state, "on")) return wire::syntax_error();
  const Tracker* current = Session::of(ctx.client).tracker.get();
  TRY(check_modes(options, current));
  TRY(check_prefixes(options.prefixes, current));
  const std::shared_ptr<Tracker>& tracker = ctx.engine.tracking().start(ctx.client);
  tracker->mode = options.mode();
  tracker->no_loop = options.no_loop;
  tracker->redirect = options.redirect;
  tracker->redirect_broken = false;
  ctx.client.activity.redirect = options.redirect;
  if (options.broadcast && options.prefixes.empty()) options.prefixes.emplace_back();
  for (const auto prefix : options.prefixes) ctx.engine.tracking().follow_prefix(tracker, prefix);
  return done;
}

Outcome caching(Context& ctx, Arguments args, Reply& out) {
  Tracker* tracker = Session::of(ctx.client).tracker.get();
  if (!tracker) {
    return Error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = args.take("yes");
  if (!yes && !args.take("no")) return wire::syntax_error();
  if (tracker->mode != (yes ? Mode::opt_in : Mode::opt_out)) {
    return fail("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT");
  }
  tracker->excepted = true;
  out.ok();
  return done;
}

Outcome get_redirect(Context& ctx, Arguments /*args*/, Reply& out) {
  out.integer(ctx.client.activity.redirect);
  return done;
}

std::vector<std::string_view> flags_of(const Tracker& tracker) {
  std::vector<std::string_view> flags{"on"};
  if (tracker.mode == Mode::broadcast) flags.emplace_back("bcast");
  if (tracker.mode == Mode::opt_in) flags.emplace_back("optin");
  if (tracker.mode == Mode::opt_out) flags.emplace_back("optout");
  if (tracker.excepted)
    flags.emplace_back(tracker.mode == Mode::opt_in ? "caching-yes" : "caching-no");
  if (tracker.no_loop) flags.emplace_back("noloop");
  if (tracker.redirect_broken) flags.emplace_back("broken_redirect");
  return flags;
}

Outcome tracking_info(Context& ctx, Arguments /*args*/, Reply& out) {
  const Tracker* tracker = Session::of(ctx.client).tracker.get();
  const auto flags = tracker ? flags_of(*tracker) : std::vector<std::string_view>{"off"};
  std::vector<std::string_view> prefixes;
  if (tracker) prefixes.assign(tracker->prefixes.begin(), tracker->prefixes.end());
  out.map(3);
  out.bulk("flags");
  out.set(flags.size());
  for (const std::string_view flag : flags) out.bulk(flag);
  out.bulk("redirect");
  out.integer(ctx.client.activity.redirect);
  out.bulk("prefixes");
  out.bulks(prefixes);
  return done;
}

Outcome unblock(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() > 2) return args.wrong_subcommand_use();
  const std::string_view id = args.next();
  const bool with_error = args.take("error");
  if (!with_error && args.more() && !args.take("timeout")) {
    return Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  const auto target = ctx.engine.server().clients().find(TRY(wire::to_integer(id)));
  out.integer(target &&
              interrupt_wait(ctx, *target,
                             with_error ? "UNBLOCKED client unblocked via CLIENT UNBLOCK" : ""));
  return done;
}

Outcome pause(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() > 2) return args.wrong_subcommand_use();
  const std::string_view timeout = args.next();
  const bool reads_too = !args.take("write");
  if (args.more() && !args.take("all")) return Error("ERR CLIENT PAUSE mode must be WRITE or ALL");
  const Deadline until = ctx.now + TRY(timeout_from_milliseconds(ctx, timeout));
  Pause& pause = ctx.engine.pause();
  // A pause only ever grows longer and stricter.
  pause = {std::max(pause.until, until),
           reads_too || (pause.holds_writes(ctx.now) && pause.reads_too)};
  out.ok();
  return done;
}

Outcome unpause(Context& ctx, Arguments /*args*/, Reply& out) {
  ctx.engine.pause() = {};
  ctx.engine.release_paused();
  out.ok();
  return done;
}

}  // namespace

Family client_commands() {
  static constexpr Binding bindings[] = {
      {"client|tracking", tracking},     {"client|caching", caching},
      {"client|getredir", get_redirect}, {"client|trackinginfo", tracking_info},
      {"client|unblock", unblock},       {"client|pause", pause},
      {"client|unpause", unpause}};
  return bindings;
}

}  // namespace seawall::backend
