#pragma once

#include "backend/commands/context.h"
#include "backend/engine/worker.h"

/// The workers' counts added up, for a command that runs alone.
namespace seawall::backend {

struct CommandTotals {
  uint64_t calls = 0;
  uint64_t failed = 0;
  double mean_microseconds = 0;
  CommandStats::Histogram histogram{};
  uint64_t in_histogram = 0;

  /// In microseconds, rounded up to a power of two.
  double percentile(double share) const;
};

struct MemoryUse {
  size_t used = 0;
  size_t peak = 0;
  size_t startup = 0;
  size_t resident = 0;
  /// Waiting input and output, which `used` does not count.
  size_t clients = 0;

  size_t dataset() const { return used - std::min(used, startup); }
  double fragmentation() const { return static_cast<double>(resident) / static_cast<double>(used); }
};

Worker::Counts total_counts(Engine& engine);
ErrorTotals total_errors(Engine& engine);
CommandTotals total_of(const Context& ctx, const wire::Command& command);
MemoryUse memory_use(const Context& ctx);
/// In milliseconds, over a sample of the keys of `ctx.db` that have a deadline.
int64_t sample_mean_ttl(const Context& ctx);

}  // namespace seawall::backend
