#include "proxy/origin/workers.h"

namespace seawall::proxy {

Workers::Workers(const OriginOptions& options)
    : options_(options), refuser_([this](const std::stop_token& done) { refuse_jobs(done); }) {}

Workers::~Workers() {
  std::unique_lock lock(mutex_);
  closing_.request_stop();
  for (Waiting& waiting : queue_) refused_.emplace_back(std::move(waiting.job), fail("closed"));
  queue_.clear();
  lock.unlock();
  job_came_.notify_all();
  workers_.clear();

  // Last, since the workers' callbacks may have submitted more.
  lock.lock();
  refuser_.request_stop();
  lock.unlock();
  refusal_due_.notify_one();
  refuser_.join();
}

void Workers::submit(Job job) {
  const std::lock_guard lock(mutex_);
  if (closing_.stop_requested() || queue_.size() >= options_.max_queued) {
    refused_.emplace_back(std::move(job), closing_.stop_requested()
                                              ? fail("closed")
                                              : fail("{} queries are waiting", queue_.size()));
    refusal_due_.notify_one();
    return;
  }
  queue_.push_back({std::move(job), Deadline::Clock::now() + options_.timeout});
  if (queue_.size() > idle_ && workers_.size() < options_.max_queries) {
    workers_.emplace_back([this, worker = workers_.size()] { work(worker); });
  }
  job_came_.notify_one();
  if (!refuser_has_alarm_) refusal_due_.notify_one();
}

void Workers::when_idle(std::function<void(size_t worker)> rest) {
  const std::lock_guard lock(mutex_);
  rest_ = std::move(rest);
  job_came_.notify_all();
}

void Workers::work(size_t worker) {
  std::unique_lock lock(mutex_);
  for (bool rested = false;;) {
    ++idle_;
    job_came_.wait(
        lock, [&] { return closing_.stop_requested() || !queue_.empty() || (rest_ && !rested); });
    --idle_;
    if (closing_.stop_requested()) return;
    rested = queue_.empty();
    if (rested) {
      lock.unlock();
      rest_(worker);
    } else {
      const Job job = std::move(queue_.front().job);
      queue_.pop_front();
      // Also while the job is destroyed, since what it captured may call us.
      lock.unlock();
      job.run(worker, closing_.get_token());
    }
    lock.lock();
  }
}

void Workers::refuse_jobs(const std::stop_token& done) {
  std::unique_lock lock(mutex_);
  while (!done.stop_requested() || !refused_.empty()) {
    while (!queue_.empty() && queue_.front().expiry <= Deadline::Clock::now()) {
      refused_.emplace_back(std::move(queue_.front().job),
                            fail("no free connection in {} ms", options_.timeout.count()));
      queue_.pop_front();
    }
    refuser_has_alarm_ = !queue_.empty();
    if (!refused_.empty()) {
      auto due = std::exchange(refused_, {});
      lock.unlock();
      for (auto& [job, why] : due) job.refuse(std::move(why));
      due.clear();
      lock.lock();
    } else if (refuser_has_alarm_) {
      const auto alarm = queue_.front().expiry;
      refusal_due_.wait_until(lock, alarm);
    } else {
      refusal_due_.wait(lock);
    }
  }
}

}  // namespace seawall::proxy
