#include "backend/store/reclaimer.h"

#include "backend/store/memory.h"

namespace seawall::backend {

Reclaimer::Reclaimer() : thread_([this] { work(); }) {}

Reclaimer::~Reclaimer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Reclaimer::add(size_t objects, size_t bytes, std::function<void()> release) {
  constexpr size_t max_jobs = 1024;
  std::unique_lock lock(mutex_);
  if (jobs_.size() >= max_jobs) {
    lock.unlock();
    return release();
  }
  pending_objects_ += objects;
  pending_bytes_ += bytes;
  jobs_.push_back({objects, bytes, std::move(release)});
  lock.unlock();
  changed_.notify_one();
}

void Reclaimer::work() {
  // Until a job is over its bytes are pending, and must not be taken off twice.
  memory::publish_only_when_asked();
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job.release();
    memory::publish();
    pending_bytes_ -= job.bytes;
    pending_objects_ -= job.objects;
    freed_objects_ += job.objects;
  }
}

}  // namespace seawall::backend
