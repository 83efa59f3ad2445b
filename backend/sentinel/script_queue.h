#pragma once

#include <sys/types.h>

#include <deque>

#include "backend/sentinel/options.h"
#include "wire/net/event_loop.h"

namespace seawall::backend::sentinel {

/// Runs notification and reconfiguration scripts, without a shell. One that exits with 1, or ends
/// by a signal, is run again later; one that takes too long is killed.
class ScriptQueue {
 public:
  struct Job {
    Words command;
    /// 0 unless it is running.
    pid_t pid = 0;
    /// When it started, or may start.
    Millis start = 0;
    int runs = 0;
  };

  ScriptQueue(wire::EventLoop& loop, World& world, const Timings& timings)
      : world_(world), timings_(timings), timer_(loop) {}

  void add(Words command);
  const std::deque<Job>& jobs() const { return jobs_; }
  size_t running() const;

 private:
  void tend();
  /// These say whether the job stays in the queue.
  bool start(Job& job);
  bool check(Job& job);

  World& world_;
  const Timings& timings_;
  wire::Timer timer_;
  std::deque<Job> jobs_;
};

}  // namespace seawall::backend::sentinel
