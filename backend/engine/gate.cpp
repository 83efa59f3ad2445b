#include "backend/engine/gate.h"

#include "backend/store/spin.h"

namespace seawall::backend {
namespace {

// Long enough for a usual script to end, and much cheaper than coming back through the loop.
constexpr int patience = 512;

}  // namespace

Gate::Gate(wire::Server& server) : server_(server), threads_(server.threads()) {}

bool Gate::enter_slowly(size_t thread) {
  std::atomic<bool>& inside = threads_[thread].inside;
  inside = false;
  for (int attempt = 0; attempt < patience; ++attempt) {
    relax_core();
    if (closed_.load(std::memory_order_relaxed)) continue;
    inside = true;
    if (!closed_) return true;
    inside = false;
  }
  return false;
}

bool Gate::try_close(size_t thread) {
  if (turns_ > 0 && threads_[thread].turns == 0) return false;
  for (int attempt = 0; closed_.load(std::memory_order_relaxed) || closed_.exchange(true);) {
    if (++attempt == patience) return false;
    relax_core();
  }
  for (const Thread& other : threads_) spin_then_sleep([&] { return !other.inside; });
  ++closings_;
  return true;
}

void Gate::open() {
  closed_ = false;
  if (has_waiting_) wake_all();
}

void Gate::when_open(size_t thread, std::function<void()> task) {
  {
    const std::lock_guard lock(waiting_mutex_);
    threads_[thread].waiting.push_back(std::move(task));
    has_waiting_ = true;
  }
  if (!closed_ && turns_ == 0) wake_all();
}

void Gate::wake_all() {
  const std::lock_guard lock(waiting_mutex_);
  has_waiting_ = false;
  for (size_t thread = 0; thread < threads_.size(); ++thread) {
    if (!threads_[thread].waiting.empty()) grant_turn(thread);
  }
}

void Gate::grant_turn(size_t thread) {
  ++turns_;
  ++threads_[thread].turns;
  wire::EventLoop& loop = server_.loop(thread);
  loop.post([this, &loop, thread, tasks = std::exchange(threads_[thread].waiting, {})] {
    for (const auto& task : tasks) task();
    // Behind whatever the tasks have posted, such as a connection's next requests.
    loop.post([this, thread] {
      --threads_[thread].turns;
      if (--turns_ == 0 && has_waiting_ && !closed_) wake_all();
    });
  });
}

}  // namespace seawall::backend
