#include "backend/engine/eviction.h"

#include "backend/engine/engine.h"
#include "backend/engine/worker.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;

/// Looks at a sample of the keys and keeps the one that the policy would miss least.
class Sample {
 public:
  explicit Sample(Context& ctx)
      : ctx_(ctx),
        policy_(ctx.config.maxmemory_policy),
        only_expiring_(policy_ <= Policy::volatile_ttl) {
    // A bucket's keys are loaded together, so three times Redis's sample costs about the same,
    // and does the work of its pool of earlier candidates.
    const bool random = policy_ == Policy::allkeys_random || policy_ == Policy::volatile_random;
    missing_ = random ? 1 : 3 * ctx.config.maxmemory_samples;
    // Each bucket is from another stripe. Were they neighbours, every stripe would lose keys at the
    // same rate, and one that chance had drained would lose its best.
    const size_t first = random_below(Keyspace::stripe_count);
    const size_t odd_stride = random_below(Keyspace::stripe_count) | 1;
    for (size_t step = 0; step < Keyspace::stripe_count && missing_ > 0; ++step) {
      draw_from((first + step * odd_stride) % Keyspace::stripe_count);
    }
  }

  bool empty() const { return best_score_ < 0; }

  /// Another thread may have removed the key meanwhile, which serves as well.
  void evict_best() {
    const uint64_t hash = hash_key(best_key_);
    Context home = ctx_.in_database(best_db_);
    const auto lock = home.lock_stripe(Keyspace::stripe_of(hash));
    Entry* entry = home.keyspace.table_for(home.db, hash).entries().find(best_key_, hash);
    if (!entry || (only_expiring_ && entry->deadline() == never)) return;
    home.drop(entry, entry->deadline() < home.now ? Event::expired : Event::evicted);
  }

 private:
  void draw_from(size_t stripe) {
    const auto lock = ctx_.lock_stripe(stripe);
    for (uint32_t db = 0; db < ctx_.keyspace.databases_in_use(stripe); ++db) {
      const Table& table = ctx_.keyspace.table(db, stripe);
      if ((only_expiring_ ? table.expiring() : table.size()) > 0) draw_bucket(table, db);
    }
  }

  void draw_bucket(const Table& table, uint32_t db) {
    auto position = static_cast<uint32_t>(random_bits());
    for (const int64_t before = missing_; missing_ == before;) {
      if (only_expiring_) position = table.skip_to_deadlines(position);
      position = table.entries().scan(position, [&](const Entry* entry) {
        if (only_expiring_ && entry->deadline() == never) return;
        --missing_;
        if (const int64_t score = score_of(*entry); score > best_score_) {
          best_score_ = score;
          best_db_ = db;
          best_key_ = entry->key();
        }
      });
    }
  }

  /// The higher, the sooner it goes.
  int64_t score_of(const Entry& entry) const {
    const Deadline now = ctx_.now;
    if (entry.deadline() < now) return INT64_MAX;
    if (ctx_.config.counts_frequency()) {
      const int64_t rarity = 0xff - ctx_.config.frequency.count(entry.usage(), now);
      return rarity << 32 | Frequency::idle(entry.usage(), now);
    }
    switch (policy_) {
      case Policy::volatile_ttl: return never - entry.deadline();
      case Policy::volatile_lru:
      case Policy::allkeys_lru: return Recency::idle(entry.usage(), now);
      default: return static_cast<int64_t>(random_bits() >> 1);
    }
  }

  Context& ctx_;
  Policy policy_;
  bool only_expiring_;
  int64_t missing_ = 0;
  int64_t best_score_ = -1;
  uint32_t best_db_ = 0;
  static inline thread_local std::string best_key_;
};

void go_on_later(Engine& engine, Worker& worker) {
  if (std::exchange(worker.evicting, true)) return;
  worker.loop.post([&engine, &worker] {
    worker.evicting = false;
    engine.run_shared(*worker.housekeeper, make_room);
  });
}

}  // namespace

bool make_room(Context& ctx) {
  constexpr int evictions_between_clock_reads = 16;
  Engine& engine = ctx.engine;
  if (engine.pause().holds_writes(ctx.now)) return true;
  if (ctx.config.maxmemory_policy == Policy::noeviction) return !engine.out_of_memory();
  wire::Clock::time_point end;
  for (int evicted = 1; engine.out_of_memory(); ++evicted) {
    Sample sample(ctx);
    if (sample.empty()) return false;
    sample.evict_best();
    if (evicted % evictions_between_clock_reads != 0) continue;
    if (evicted == evictions_between_clock_reads) end = wire::Clock::now() + 1ms;
    if (wire::Clock::now() < end) continue;
    go_on_later(engine, ctx.worker);
    break;
  }
  return true;
}

}  // namespace seawall::backend
