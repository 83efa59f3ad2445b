#include "backend/engine/statistics.h"

#include <cmath>

#include "backend/engine/diagnostics.h"
#include "backend/engine/engine.h"
#include "wire/process.h"

namespace seawall::backend {

double CommandTotals::percentile(double share) const {
  uint64_t seen = 0;
  int bucket = 0;
  while ((seen += histogram.at(bucket)) < std::ceil(share * in_histogram)) ++bucket;
  return std::ldexp(1, bucket);
}

Worker::Counts total_counts(Engine& engine) {
  Worker::Counts total;
  for (const auto& worker : engine.workers()) {
    total.hits += worker->counts.hits;
    total.misses += worker->counts.misses;
    total.changes += worker->counts.changes;
    total.expired += worker->counts.expired;
    total.evicted += worker->counts.evicted;
  }
  return total;
}

ErrorTotals total_errors(Engine& engine) {
  ErrorTotals total;
  for (const auto& worker : engine.workers()) {
    const std::lock_guard lock(worker->errors_mutex);
    total.total += worker->errors.total;
    for (const auto& [code, count] : worker->errors.by_code) total.by_code[code] += count;
    for (const auto& [id, count] : worker->errors.rejections) total.rejections[id] += count;
  }
  return total;
}

CommandTotals total_of(const Context& ctx, const wire::Command& command) {
  CommandTotals total;
  uint64_t timed = 0;
  uint64_t nanoseconds = 0;
  for (const auto& worker : ctx.engine.workers()) {
    const CommandStats& stats = worker->commands[command.id];
    total.calls += stats.calls;
    total.failed += stats.failed;
    timed += stats.timed;
    nanoseconds += stats.timed_nanoseconds;
    for (size_t bucket = 0; stats.histogram && bucket < total.histogram.size(); ++bucket) {
      total.histogram[bucket] += (*stats.histogram)[bucket];
      total.in_histogram += (*stats.histogram)[bucket];
    }
  }
  if (timed > 0) total.mean_microseconds = 1e-3 * nanoseconds / timed;
  return total;
}

MemoryUse memory_use(const Context& ctx) {
  MemoryUse use{.used = memory::used(),
                .startup = static_cast<size_t>(ctx.keyspace.fixed_bytes()),
                .resident = wire::resident_bytes()};
  ctx.engine.diagnostics().note_memory(use.used);
  use.peak = ctx.engine.diagnostics().peak_memory();
  for (const auto& client : ctx.engine.server().clients().all()) {
    use.clients += client->activity.input_bytes + client->activity.output_bytes;
  }
  return use;
}

int64_t sample_mean_ttl(const Context& ctx) {
  constexpr int enough = 64;
  long double sum = 0;
  int sampled = 0;
  for (size_t stripe = 0; stripe < Keyspace::stripe_count && sampled < enough; ++stripe) {
    const Table& table = ctx.keyspace.table(ctx.db, stripe);
    if (table.expiring() == 0) continue;
    table.entries().scan(table.skip_to_deadlines(random_bits()), [&](const Entry* entry) {
      if (entry->deadline() == never || entry->deadline() < ctx.now) return;
      sum += entry->deadline() - ctx.now;
      ++sampled;
    });
  }
  return sampled > 0 ? static_cast<int64_t>(sum / sampled) : 0;
}

}  // namespace seawall::backend
