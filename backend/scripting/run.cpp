#include "backend/scripting/run.h"

#include "backend/cluster/cluster.h"
#include "backend/cluster/routing.h"
#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/eviction.h"
#include "backend/engine/worker.h"
#include "backend/messaging/tracking.h"
#include "backend/replication/replication.h"
#include "wire/commands/keys.h"
#include "wire/commands/table.h"
#include "wire/hash.h"
#include "wire/session/admission.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;
namespace flag = wire::flag;

constexpr const char* killed_error = "ERR Script killed by user with SCRIPT KILL...";

bool is_short_of_memory(Context& ctx) {
  if (!ctx.engine.out_of_memory()) return false;
  // Nothing is evicted in the middle of a transaction; EXEC has made what room it could.
  return ctx.in_transaction ? ctx.config.maxmemory_policy == Policy::noeviction : !make_room(ctx);
}

Error denial_error(const wire::Denial& denial) {
  using Reason = wire::Denial::Reason;
  return fail("ERR The user executing the script can't {}",
              denial.reason == Reason::command ? "run this command or subcommand"
              : denial.reason == Reason::key
                  ? "access at least one of the keys mentioned in the command arguments"
                  : "publish to the channel mentioned in the command");
}

}  // namespace

Run::Run(const Context& caller, const wire::Command& command, ScriptKind kind, const Script& script,
         Watchdog& watchdog)
    : ctx_(caller),
      request_{.command = &command, .args = caller.words},
      kind_(kind),
      script_(script),
      watchdog_(watchdog),
      read_only_(command.is(flag::readonly) || script.flags.no_writes()),
      short_of_memory_(!script.flags.allows_oom() && is_short_of_memory(ctx_)),
      started_(caller.worker.loop.now()) {
  ctx_.in_script = true;
  if (ctx_.engine.cluster()) {
    wire::for_each_key(command, request_.args, [this](size_t index, uint16_t) {
      slot_ = wire::slot_of(request_.args[index]);
    });
  }
  watchdog_.begin();
}

void Run::send_effects_to(uint8_t readers) {
  ctx_.engine.change_log().address(ctx_, static_cast<ChangeLog::Readers>(readers));
}

Run::~Run() {
  send_effects_to(ChangeLog::everyone);
  if (!busy_) return;
  watchdog_.end_busy(ctx_.engine);
  ctx_.client.release_completions();
}

Status Run::admit(const wire::Request& request) {
  const wire::Command& command = *request.command;
  if (!ctx_.engine.serves(command) || (command.subcommands > 0 && request.args.size() > 1)) {
    return Error("ERR Unknown Redis command called from script");
  }
  if (!command.accepts(request.args.size())) {
    return Error("ERR Wrong number of args calling Redis command from script");
  }
  if (command.is(flag::noscript)) return Error("ERR This Redis command is not allowed from script");
  if (const auto denial = wire::check_access(ctx_.client, request, "lua")) {
    return denial_error(*denial);
  }
  if (read_only_ && command.is(flag::write | flag::may_replicate)) {
    return Error("ERR Write commands are not allowed from read-only scripts.");
  }
  if (!ctx_.replaying) {
    TRY(ctx_.engine.replication().check_readable(ctx_.config, command.flags));
    if (command.is(flag::write) && !watchdog_.has_written()) TRY(ctx_.engine.check_writable());
    if (ctx_.engine.cluster()) {
      TRY(cluster::check_script_call(ctx_, request,
                                     script_.flags.may_cross_slots() ? nullptr : &slot_));
    }
  }
  // After its first write a script is let finish, so that it stays atomic.
  if (short_of_memory_ && command.is(flag::denyoom) && !watchdog_.has_written()) {
    return Error(out_of_memory_error);
  }
  if (command.is(flag::write) && !watchdog_.commit_to_writes()) return Error(killed_error);
  return {};
}

Status Run::call(Args words, Reply& out) {
  const auto request = wire::Request::of(words);
  if (Status admitted = admit(request); !admitted.ok()) [[unlikely]] {
    ctx_.worker.count_error(admitted.message(), request.command);
    return admitted;
  }
  // As in Redis, a reply may depend on any key that the script was given.
  if (ctx_.client.activity.tracking && request.command->is(flag::readonly) &&
      !std::exchange(tracked_, true)) {
    track_keys(ctx_, request_);
  }
  called_slow_command =
      !request.command->is(flag::fast) && request.command->id != wire::command_id("set");
  // Always anew: Lua may put another key at the address of the last.
  ctx_.hashed_key = request.command->has_single_key() ? words[1] : std::string_view();
  ctx_.key_hash = ctx_.hashed_key.empty() ? 0 : hash_key(ctx_.hashed_key);
  return ctx_.engine.invoke(ctx_, request, out);
}

const char* Run::check_time() {
  if (ctx_.engine.server().stopping() || ctx_.engine.cuts_script(ctx_, watchdog_.has_written()))
    return "ERR the server is shutting down";
  const auto now = wire::Clock::now();
  const int64_t threshold = ctx_.config.busy_reply_threshold;
  if (!busy_ && threshold > 0 && (now - started_) / 1ms >= threshold) {
    busy_ = true;
    ctx_.client.hold_completions();
    watchdog_.declare_busy(
        ctx_.engine, {kind_, script_.name, {request_.args.begin(), request_.args.end()}, started_});
  }
  if (busy_ && now >= next_poll_) {
    ctx_.worker.loop.poll();
    if (Cluster* cluster = ctx_.engine.cluster(); cluster && !ctx_.replaying) {
      cluster->keep_in_touch(ctx_);
    }
    next_poll_ = wire::Clock::now() + 200us;
  }
  return watchdog_.was_killed() ? killed_error : nullptr;
}

}  // namespace seawall::backend
