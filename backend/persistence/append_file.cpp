#include "backend/persistence/append_file.h"

#include "wire/log.h"

namespace seawall::backend {

using namespace std::chrono_literals;

AppendFile::~AppendFile() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_.notify_one();
  stop_.notify_all();
  if (writer_.joinable()) writer_.join();
  if (syncer_.joinable()) syncer_.join();
}

uint64_t AppendFile::append(const Effects& effects) {
  const std::lock_guard lock(mutex_);
  const size_t before = filling_.size();
  effects.write(selected_db_, [this](std::string_view bytes) { filling_.append(bytes); });
  return appended_ += filling_.size() - before;
}

void AppendFile::switch_file(Opener open) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back({std::move(filling_), std::move(open)});
  selected_db_ = -1;
  if (!writer_.joinable()) {
    writer_ = std::thread([this] { write_forever(); });
    syncer_ = std::thread([this] { sync_forever(); });
  }
  work_.notify_one();
}

Status AppendFile::drain() {
  std::unique_lock lock(mutex_);
  const uint64_t wanted = jobs_done_ + jobs_.size() + !filling_.empty();
  work_.notify_one();
  done_.wait(lock, [&] { return jobs_done_ >= wanted || !write_error_.empty(); });
  return jobs_done_ >= wanted ? Status() : Error(write_error_);
}

uint64_t AppendFile::appended() const {
  const std::lock_guard lock(mutex_);
  return appended_;
}

std::string AppendFile::error() const {
  const std::lock_guard lock(mutex_);
  return write_error_.empty() ? sync_error_ : write_error_;
}

bool AppendFile::is_damaged() const {
  const std::lock_guard lock(mutex_);
  return !sync_error_.empty();
}

void AppendFile::forget_damage() {
  const std::lock_guard lock(mutex_);
  note_error(sync_error_, {});
}

void AppendFile::note_error(std::string& slot, const Status& status) {
  if (slot.empty() && !status.ok()) log::error("writes are refused: {}", status.message());
  if (!slot.empty() && status.ok()) log::warning("the append-only file can be written again");
  slot = status.ok() ? "" : status.message();
  failing_ = !write_error_.empty() || !sync_error_.empty();
}

Status AppendFile::perform(Job& job) {
  if (file_ && !job.bytes.empty()) TRY(file_->append(job.bytes.view(), policy == Fsync::always));
  safe_ += job.bytes.size();
  job.bytes.clear();
  if (!job.then_open) return {};
  const Status synced = file_ ? file_->sync() : Status();
  {
    const std::lock_guard lock(mutex_);
    if (!synced.ok()) note_error(sync_error_, synced);
    file_.reset();
  }
  std::shared_ptr<File> next = TRY(job.then_open());
  const std::lock_guard lock(mutex_);
  file_ = std::move(next);
  return {};
}

void AppendFile::write_forever() {
  constexpr size_t kept_capacity = 4 << 20;
  wire::Buffer spare;
  for (std::unique_lock lock(mutex_); !stopping_;) {
    if (jobs_.empty() && filling_.empty()) {
      work_.wait(lock);
      continue;
    }
    if (jobs_.empty()) {
      jobs_.push_back({std::move(filling_), {}});
      filling_.swap(spare);
    }
    Job& job = jobs_.front();
    lock.unlock();
    const Status status = perform(job);
    lock.lock();
    note_error(write_error_, status);
    if (status.ok()) {
      if (job.bytes.capacity() <= kept_capacity) spare.swap(job.bytes);
      jobs_.pop_front();
      ++jobs_done_;
    }
    done_.notify_all();
    lock.unlock();
    progressed_();
    lock.lock();
    if (!status.ok()) stop_.wait_for(lock, 100ms, [this] { return stopping_; });
  }
}

void AppendFile::sync_forever() {
  uint64_t synced = 0;
  for (std::unique_lock lock(mutex_); !stop_.wait_for(lock, 1s, [this] { return stopping_; });) {
    const std::shared_ptr<File> file = file_;
    if (!file || policy != Fsync::everysec || std::exchange(synced, safe_) == safe_) continue;
    lock.unlock();
    const Status status = file->sync();
    lock.lock();
    if (!status.ok()) note_error(sync_error_, status);
  }
}

}  // namespace seawall::backend
