#include "wire/net/event_loop.h"

#include <sched.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

namespace seawall::wire {

using namespace std::chrono_literals;

// The hint drops Asio's locks around sockets, which never leave their thread, and keeps the one
// around its queue, which `post` needs.
EventLoop::EventLoop(size_t index)
    : index_(index),
      context_(std::make_unique<boost::asio::io_context>(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO)) {
  refresh_time();
}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  current_ = this;
  const auto work = boost::asio::make_work_guard(*context_);
  context_->run();
  current_ = nullptr;
}

void EventLoop::stop() {
  stopped_ = true;
  context_->stop();
}

void EventLoop::poll() {
  if (before_poll) before_poll();
  context_->poll();
  if (!context_->stopped() || stopped_) return;
  // Asio counts what the outer handler posts only when that returns, but counts it off when it
  // runs. So the count of work may stand at zero, where Asio stops and polls nothing.
  context_->restart();
  {
    const auto work = boost::asio::make_work_guard(*context_);
    context_->poll();
  }
  context_->restart();
  if (stopped_) context_->stop();
}

void EventLoop::post(std::function<void()> task) {
  boost::asio::post(*context_, [this, task = std::move(task)] {
    refresh_time();
    task();
  });
}

// One clock is read each time; the wall clock's distance from it changes only when it is set.
Clock::time_point EventLoop::refresh_time() {
  now_ = Clock::now();
  if (now_ - offset_measured_ > 100ms) [[unlikely]] {
    const auto wall = std::chrono::system_clock::now().time_since_epoch();
    now_ = offset_measured_ = Clock::now();
    unix_offset_ = wall - now_.time_since_epoch();
  }
  unix_ms_ = (now_.time_since_epoch() + unix_offset_) / 1ms;
  return now_;
}

struct Timer::State : std::enable_shared_from_this<State> {
  explicit State(EventLoop& owner) : loop(owner), timer(owner.context()) {}

  void arm(Clock::duration delay, bool repeat, std::function<void()> task) {
    timer.expires_after(delay);
    timer.async_wait([self = shared_from_this(), armed = ++generation, delay, repeat,
                      task = std::move(task)](const boost::system::error_code&) mutable {
      if (self->generation != armed) return;
      self->loop.refresh_time();
      task();
      if (repeat && self->generation == armed) self->arm(delay, repeat, std::move(task));
    });
  }

  EventLoop& loop;
  boost::asio::steady_timer timer;
  /// Asio cannot cancel a wait that has already ended, so a handler checks this instead.
  uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop)) {}

Timer::~Timer() { cancel(); }

void Timer::after(Clock::duration delay, std::function<void()> task) {
  state_->arm(delay, false, std::move(task));
}

void Timer::every(Clock::duration period, std::function<void()> task) {
  state_->arm(period, true, std::move(task));
}

void Timer::cancel() {
  ++state_->generation;
  state_->timer.cancel();
}

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace seawall::wire
