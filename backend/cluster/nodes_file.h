#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "backend/cluster/view.h"
#include "backend/persistence/disk.h"

namespace seawall::backend::cluster {

/// nodes.conf. A thread of its own writes it, always the newest text, whole and synced, and tries
/// again until that succeeds. A lock on a file beside it keeps a second process away.
class NodesFile {
 public:
  static Result<std::unique_ptr<NodesFile>> open(const std::string& path);
  NodesFile(std::string path, std::unique_ptr<File> lock);
  ~NodesFile();

  /// Empty for a new node.
  Result<std::optional<View>> read() const;
  /// Returns the text's version, which counts from 1. What is not `urgent` and that nobody waits
  /// for is written ten times a second at most.
  uint64_t save(std::string text, bool urgent);
  /// Calls `done`, on any thread, once the latest text has been written or has failed to be.
  void after_attempt(std::function<void(const Status&)> done);
  /// Waits for that.
  Status flush();

  /// Set it before the first `save`. It is called on the file's thread.
  std::function<void(uint64_t version)> on_saved;

 private:
  void run();

  const std::string path_;
  const std::unique_ptr<File> lock_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::string text_;
  uint64_t version_ = 0;
  uint64_t saved_ = 0;
  std::vector<std::function<void(const Status&)>> waiting_;
  bool urgent_ = false;
  bool stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

}  // namespace seawall::backend::cluster
