#include "backend/cluster/nodes_file.h"

#include <future>

#include "backend/cluster/nodes_text.h"
#include "wire/files.h"
#include "wire/log.h"

namespace seawall::backend::cluster {

using namespace std::chrono_literals;

Result<std::unique_ptr<NodesFile>> NodesFile::open(const std::string& path) {
  // The file itself is replaced with each change, and a lock on it would go with it.
  auto lock = File::open(path + ".lock");
  if (!lock.ok()) return fail("cannot use cluster-config-file {}: {}", path, lock.message());
  return std::make_unique<NodesFile>(std::filesystem::absolute(path), lock.take());
}

NodesFile::NodesFile(std::string path, std::unique_ptr<File> lock)
    : path_(std::move(path)), lock_(std::move(lock)) {}

NodesFile::~NodesFile() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

Result<std::optional<View>> NodesFile::read() const {
  const auto lines = may_exist(path_) ? TRY(wire::read_lines(path_)) : std::vector<std::string>();
  if (lines.empty()) return std::optional<View>();
  Result<View> view = read_nodes_file(lines);
  if (!view.ok()) return fail("{} is damaged: {}", path_, view.message());
  return std::optional(view.take());
}

uint64_t NodesFile::save(std::string text, bool urgent) {
  const std::lock_guard lock(mutex_);
  text_ = std::move(text);
  urgent_ |= urgent;
  wake_.notify_one();
  return ++version_;
}

void NodesFile::after_attempt(std::function<void(const Status&)> done) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(done));
  wake_.notify_one();
}

Status NodesFile::flush() {
  const auto outcome = std::make_shared<std::promise<Status>>();
  auto future = outcome->get_future();
  after_attempt([outcome](const Status& status) {
    outcome->set_value(status.ok() ? Status() : Error(status.message()));
  });
  return future.get();
}

void NodesFile::run() {
  constexpr auto rest = 100ms;
  bool failing = false;
  for (std::unique_lock lock(mutex_);;) {
    wake_.wait(lock, [this] { return stopping_ || saved_ < version_ || !waiting_.empty(); });
    if (stopping_) return;
    const uint64_t version = version_;
    const std::string text = text_;
    const auto waiting = std::exchange(waiting_, {});
    urgent_ = false;
    lock.unlock();
    const Status status = saved_ < version ? wire::replace_file(path_, text) : Status();
    if (status.ok() && std::exchange(saved_, version) < version) on_saved(version);
    for (const auto& done : waiting) done(status);
    if (failing == status.ok()) {
      failing = !failing;
      failing ? log::error("{}; votes and new claims wait until it can", status.message())
              : log::info("{} is written again", path_);
    }
    lock.lock();
    wake_.wait_for(lock, rest, [this] { return stopping_ || urgent_ || !waiting_.empty(); });
  }
}

}  // namespace seawall::backend::cluster
