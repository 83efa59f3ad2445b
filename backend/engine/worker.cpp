#include "backend/engine/worker.h"

#include "backend/engine/hot_replies.h"
#include "wire/session/server.h"

namespace seawall::backend {

Worker::Worker(wire::Server& server, size_t thread)
    : index(thread),
      loop(server.loop(thread)),
      commands(wire::all_commands().size()),
      hot_replies(std::make_unique<HotReplies>()),
      housekeeper(std::make_shared<wire::Client>(server, loop)),
      next_stripe(thread) {}

Worker::~Worker() = default;

void Worker::count_error(std::string_view error, const wire::Command* rejected) {
  // Scripts can make up codes without end.
  constexpr size_t max_codes = 128;
  constexpr size_t max_code_size = 32;
  const size_t space = error.substr(0, max_code_size).find(' ');
  const std::string_view code = space == std::string_view::npos ? "ERR" : error.substr(0, space);
  const std::lock_guard lock(errors_mutex);
  ++errors.total;
  if (rejected && rejected->id != wire::unknown_command_id) ++errors.rejections[rejected->id];
  if (const auto known = errors.by_code.find(code); known != errors.by_code.end()) {
    ++known->second;
  } else if (errors.by_code.size() < max_codes) {
    errors.by_code.emplace(code, 1);
  }
}

uint64_t Worker::total_calls() const {
  uint64_t calls = 0;
  for (const CommandStats& stats : commands) calls += stats.calls;
  return calls;
}

void Worker::measure_rate() {
  const std::chrono::duration<double> span = loop.now() - last_measured.first;
  if (span < std::chrono::milliseconds(250)) return;
  const uint64_t calls = total_calls();
  calls_a_second = static_cast<uint64_t>((calls - last_measured.second) / span.count());
  last_measured = {loop.now(), calls};
}

void Worker::reset_statistics() {
  counts = {.changes = counts.changes};
  for (CommandStats& stats : commands) stats = {};
  last_measured.second = 0;
  const std::lock_guard lock(errors_mutex);
  errors = {};
}

}  // namespace seawall::backend
