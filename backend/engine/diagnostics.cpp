#include "backend/engine/diagnostics.h"

#include <bit>

#include "backend/engine/worker.h"
#include "wire/log.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;
namespace flag = wire::flag;

/// A script is shown before the commands that it calls.
bool is_script(const wire::Command& command) { return command.is(flag::no_mandatory_keys); }

std::vector<std::string> shortened(const std::vector<std::string_view>& words) {
  constexpr size_t max_words = 32;
  constexpr size_t max_size = 128;
  const size_t kept = words.size() > max_words ? max_words - 1 : words.size();
  std::vector<std::string> shown;
  for (const std::string_view word : Args(words).first(kept)) {
    shown.emplace_back(word.substr(0, max_size));
    if (word.size() > max_size) {
      shown.back() += fmt::format("... ({} more bytes)", word.size() - max_size);
    }
  }
  if (kept < words.size()) {
    shown.push_back(fmt::format("... ({} more arguments)", words.size() - kept));
  }
  return shown;
}

}  // namespace

wire::Clock::time_point Diagnostics::begin(const Context& ctx, const wire::Request& request) {
  if (has_monitors_ && is_script(*request.command)) feed_monitors(ctx, request);
  return wire::Clock::now();
}

void Diagnostics::end(Context& ctx, const wire::Request& request, wire::Clock::time_point start) {
  const wire::Command& command = *request.command;
  const wire::Clock::duration taken = ctx.worker.loop.refresh_time() - start;
  const int64_t microseconds = taken / 1us;
  CommandStats& stats = ctx.worker.commands[command.id];
  ++stats.timed;
  stats.timed_nanoseconds += taken / 1ns;
  if (ctx.config.latency_tracking) {
    if (!stats.histogram) stats.histogram = std::make_unique<CommandStats::Histogram>();
    ++stats.histogram->at(std::min<size_t>(std::bit_width<uint64_t>(microseconds), 31));
  }
  const int64_t slow = ctx.config.slowlog_log_slower_than;
  if (slow >= 0 && microseconds >= slow && !command.is(flag::skip_slowlog)) {
    log_slow(ctx, request, microseconds);
  }
  note_latency(ctx, command.is(flag::fast) ? "fast-command" : "command", taken);
  if (has_monitors_ && !ctx.woken_by && !command.is(flag::admin | flag::skip_monitor)) {
    feed_monitors(ctx, request);
  }
}

void Diagnostics::log_slow(const Context& ctx, const wire::Request& request, int64_t microseconds) {
  SlowCommand entry{.unix_seconds = ctx.now / 1000,
                    .microseconds = microseconds,
                    .words = shortened(wire::without_secrets(request)),
                    .address = ctx.client.endpoints().remote,
                    .client_name = ctx.client.name()};
  const std::lock_guard lock(mutex_);
  entry.id = logs_.next_slow_id++;
  logs_.slow.push_front(std::move(entry));
  logs_.slow.resize(std::min(std::ssize(logs_.slow), ctx.config.slowlog_max_len));
}

void Diagnostics::note_latency(const Context& ctx, std::string_view event,
                               wire::Clock::duration taken) {
  constexpr size_t max_samples = 160;
  const int64_t threshold = ctx.config.latency_monitor_threshold;
  if (threshold == 0 || taken / 1ms < threshold) return;
  const int64_t second = ctx.worker.loop.unix_ms() / 1000;
  const std::lock_guard lock(mutex_);
  Spikes& spikes = logs_.spikes[std::string(event)];
  auto& samples = spikes.samples;
  if (samples.empty() || samples.back().first != second) samples.emplace_back(second, 0);
  if (samples.size() > max_samples) samples.pop_front();
  samples.back().second = std::max(samples.back().second, taken / 1ms);
  spikes.worst = std::max(spikes.worst, taken / 1ms);
}

void Diagnostics::add_monitor(wire::Client& client) {
  const std::lock_guard lock(mutex_);
  client.activity.monitoring = true;
  monitors_.push_back(&client);
  has_monitors_ = true;
}

void Diagnostics::remove_monitor(wire::Client& client) {
  if (!client.activity.monitoring) return;
  const std::lock_guard lock(mutex_);
  client.activity.monitoring = false;
  std::erase(monitors_, &client);
  has_monitors_ = !monitors_.empty();
}

void Diagnostics::feed_monitors(const Context& ctx, const wire::Request& request) try {
  const wire::Endpoints& endpoints = ctx.client.endpoints();
  const int64_t now = std::chrono::system_clock::now().time_since_epoch() / 1us;
  const std::string source = ctx.in_script ? "lua"
                             : endpoints.is_unix
                                 ? "unix:" + endpoints.local.substr(0, endpoints.local.rfind(':'))
                             : endpoints.remote.empty() ? "gateway"
                                                        : endpoints.remote;
  std::string line =
      fmt::format("+{}.{:06} [{} {}]", now / 1'000'000, now % 1'000'000, ctx.db, source);
  for (const std::string_view word : wire::without_secrets(request)) {
    line += " " + log::quoted(word, SIZE_MAX);
  }
  line += "\r\n";
  const std::lock_guard lock(mutex_);
  for (wire::Client* monitor : monitors_) monitor->push(line);
} catch (const std::bad_alloc&) {
  const std::lock_guard lock(mutex_);
  for (wire::Client* monitor : monitors_)
    monitor->kill("the process has no memory left for a line");
}

}  // namespace seawall::backend
