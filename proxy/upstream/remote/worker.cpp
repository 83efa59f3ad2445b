#include "proxy/upstream/remote/worker.h"

#include "proxy/upstream/remote/session.h"

namespace seawall::proxy::remote {
namespace {

constexpr Millis tick_period{20};
constexpr uint64_t ticks_a_sweep = 50;

}  // namespace

Worker::Worker(Shared& shared, wire::EventLoop& loop, size_t near_cache_bytes)
    : lane(shared, loop),
      effects(shared, own),
      own(lane, effects, nullptr),
      near_cache(own, near_cache_bytes),
      timer(loop) {
  for (const RuleConfig& rule : shared.rules) {
    if (!shared.cluster) databases.insert(rule.db);
  }
  timer.every(tick_period, [this] { tick(); });
}

Worker::~Worker() = default;

void Worker::tick() {
  lane.tick(tick_period);
  std::erase_if(tended, [this](Session* session) {
    if (!session->has_ended()) return !session->tick();
    session->reset();
    sessions.erase(session->place);
    return true;
  });
  if (++ticks % ticks_a_sweep != 0) return;
  near_cache.sweep();
  own.trim();
  for (Session& session : sessions) session.pipeline().trim();
}

}  // namespace seawall::proxy::remote
