#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace seawall::wire {

class Client;

/// The connected clients of all threads.
class ClientList {
 public:
  uint64_t next_id() { return ++last_id_; }

  void add(uint64_t id, std::shared_ptr<Client> client) {
    const std::lock_guard lock(mutex_);
    clients_.emplace(id, std::move(client));
  }
  void remove(uint64_t id) {
    const std::lock_guard lock(mutex_);
    clients_.erase(id);
  }

  std::shared_ptr<Client> find(uint64_t id) const {
    const std::lock_guard lock(mutex_);
    const auto found = clients_.find(id);
    return found == clients_.end() ? nullptr : found->second;
  }
  /// Oldest first.
  std::vector<std::shared_ptr<Client>> all() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Client>> all;
    all.reserve(clients_.size());
    for (const auto& entry : clients_) all.push_back(entry.second);
    return all;
  }

 private:
  std::atomic<uint64_t> last_id_ = 0;
  mutable std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Client>> clients_;
};

}  // namespace seawall::wire
