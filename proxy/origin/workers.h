#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "proxy/origin/deadline.h"
#include "proxy/origin/origin.h"

namespace seawall::proxy {

/// An origin's threads and its queue. Up to `max_queries` workers are started as they are needed.
/// One more thread refuses the jobs that cannot be run, so that a refusal comes on time even when
/// every worker is stuck.
class Workers {
 public:
  /// Exactly one of the two is called.
  struct Job {
    /// `worker` is below `max_queries`, and runs one job at a time.
    std::function<void(size_t worker, const std::stop_token& stop)> run;
    std::function<void(Error why)> refuse;
  };

  explicit Workers(const OriginOptions& options);
  ~Workers();

  void submit(Job job);
  /// From now on, a worker calls `rest` whenever it has nothing to do. Call this once at most.
  void when_idle(std::function<void(size_t worker)> rest);

 private:
  struct Waiting {
    Job job;
    Deadline::Clock::time_point expiry;
  };

  void work(size_t worker);
  void refuse_jobs(const std::stop_token& done);

  const OriginOptions options_;
  std::stop_source closing_;
  std::mutex mutex_;
  std::condition_variable job_came_;
  std::condition_variable refusal_due_;
  std::deque<Waiting> queue_;
  std::deque<std::pair<Job, Error>> refused_;
  std::function<void(size_t worker)> rest_;
  size_t idle_ = 0;
  bool refuser_has_alarm_ = false;
  std::vector<std::jthread> workers_;
  std::jthread refuser_;
};

}  // namespace seawall::proxy
