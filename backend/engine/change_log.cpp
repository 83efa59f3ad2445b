#include "backend/engine/change_log.h"

#include "backend/engine/engine.h"
#include "backend/engine/worker.h"
#include "backend/replication/replication.h"
#include "wire/commands/table.h"

namespace seawall::backend {
namespace {

uint64_t changes_by_commands(const Worker::Counts& counts) {
  return counts.changes - counts.expired - counts.evicted - counts.trimmed_hashes;
}

bool is_message(const wire::Command& command) {
  return command.id == wire::command_id("publish") || command.id == wire::command_id("spublish");
}

}  // namespace

ChangeLog::Unit::Unit(Context& ctx) : ctx_(ctx) {
  ++ctx.engine.change_log().lanes_[ctx.worker.index].units;
}

ChangeLog::Unit::~Unit() {
  ChangeLog& log = ctx_.engine.change_log();
  if (--log.lanes_[ctx_.worker.index].units == 0) log.commit(ctx_);
}

ChangeLog::ChangeLog(Engine& engine) : engine_(engine), lanes_(engine.server().threads()) {}

void ChangeLog::feed_file(bool on) {
  feeds_file_ = on;
  engine_.logs_changes = feeds_file_ || feeds_replicas_;
}

void ChangeLog::feed_replicas(bool on) {
  feeds_replicas_ = on;
  engine_.logs_changes = feeds_file_ || feeds_replicas_;
}

Outcome ChangeLog::record(Context& ctx, Handler handler, const wire::Request& request, Reply& out) {
  const wire::Command& command = *request.command;
  const bool may_write = command.is(wire::flag::write | wire::flag::may_replicate);
  if (!may_write && command.id != wire::command_id("exec")) {
    return handler(ctx, Arguments(command, request.args), out);
  }
  Lane& lane = lanes_[ctx.worker.index];
  const Unit unit(ctx);
  const uint64_t before = changes_by_commands(ctx.worker.counts);
  lane.described = false;
  Outcome outcome = handler(ctx, Arguments(command, request.args), out);
  const bool changed = may_write && changes_by_commands(ctx.worker.counts) != before;
  // In a cluster the bus takes messages to the replicas.
  if (is_message(command) && !ctx.config.cluster.enabled) {
    gather(ctx, request, lane.addressed, false);
  } else if (changed && !lane.described && !reword(ctx, request)) {
    gather(ctx, request, lane.addressed, true);
  }
  // This is what the script, if any, that called the command has done.
  lane.described = true;
  return outcome;
}

void ChangeLog::add(Context& ctx, Args words) {
  Lane& lane = lanes_[ctx.worker.index];
  gather(ctx, {.args = words}, lane.addressed, true);
  lane.described = true;
  if (lane.units == 0) commit(ctx);
}

void ChangeLog::add_aside(Context& ctx, Args words) {
  Lane& lane = lanes_[ctx.worker.index];
  // Unless it must follow other effects, it goes at once: its stripe may be the first to be freed.
  const bool first = lane.effects.empty();
  gather(ctx, {.args = words}, everyone, true);
  if (first) commit(ctx);
}

void ChangeLog::address(Context& ctx, Readers readers) {
  lanes_[ctx.worker.index].addressed = readers;
}

void ChangeLog::gather(Context& ctx, const wire::Request& effect, Readers readers,
                       bool changes_data) {
  Lane& lane = lanes_[ctx.worker.index];
  if (readers == nobody) return;
  if (readers != lane.gathered_for) commit(ctx);
  lane.gathered_for = readers;
  lane.effects.add(ctx.db, effect);
  lane.changes_data |= changes_data;
}

void ChangeLog::commit(Context& ctx) {
  Lane& lane = lanes_[ctx.worker.index];
  if (lane.effects.empty()) return;
  if (std::exchange(lane.changes_data, false) && feeds_file_ && (lane.gathered_for & the_file)) {
    const uint64_t position = file_.append(lane.effects);
    // A client that is served while it blocks may be another thread's; see `hold_for_file`.
    if (!ctx.woken_by) hold(lane, ctx.client, position);
  }
  if (feeds_replicas_ && (lane.gathered_for & the_replicas)) {
    engine_.replication().append(ctx.client, lane.effects);
  }
  lane.effects.clear();
  wake_readers_soon(lane, ctx.worker.loop);
}

void ChangeLog::discard(Context& ctx) { lanes_[ctx.worker.index].effects.clear(); }

// Behind the other clients that are ready, so that they all share one write.
void ChangeLog::wake_readers_soon(Lane& lane, wire::EventLoop& loop) {
  if (std::exchange(lane.wake_posted, true)) return;
  loop.post([this, &lane] {
    lane.wake_posted = false;
    release(lane);
    file_.wake();
    engine_.replication().wake_feeds();
  });
}

void ChangeLog::hold_for_file(wire::Client& client) {
  const uint64_t position = file_.appended();
  if (position <= file_.safe() || file_.is_failing()) return;
  Lane& lane = lanes_[client.loop().index()];
  hold(lane, client, position);
  wake_readers_soon(lane, client.loop());
}

void ChangeLog::hold(Lane& lane, wire::Client& client, uint64_t position) {
  if (!lane.held.empty() && lane.held.back().first.get() == &client) {
    lane.held.back().second = position;
  } else if (client.descriptor() >= 0) {
    client.hold_output();
    lane.held.emplace_back(client.shared_from_this(), position);
  }
}

void ChangeLog::release(Lane& lane) {
  // Before the look, so that no progress falls between the two.
  lane.wants_news = !lane.held.empty();
  const bool failing = file_.is_failing();
  const uint64_t safe = file_.safe();
  for (; !lane.held.empty(); lane.held.pop_front()) {
    const auto& [client, position] = lane.held.front();
    if (position > safe && !failing) return;
    // Its reply would say that the write is kept.
    if (position > safe) client->kill("its write could not be logged");
    client->release_output();
  }
  lane.wants_news = false;
}

void ChangeLog::file_progressed() {
  if (std::exchange(was_failing_, file_.is_failing()) != was_failing_) engine_.tend_soon();
  for (size_t thread = 0; thread < lanes_.size(); ++thread) {
    Lane& lane = lanes_[thread];
    if (!lane.wants_news.exchange(false)) continue;
    engine_.server().loop(thread).post([this, &lane] { release(lane); });
  }
}

}  // namespace seawall::backend
