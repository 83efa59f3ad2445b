#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "backend/config/config.h"
#include "backend/replication/backlog.h"
#include "wire/session/client.h"

namespace seawall::backend {

/// What a replica has said of itself, before it is attached.
struct ReplicaTraits {
  std::string ip;
  int64_t port = 0;
  bool takes_end_mark = false;
  bool takes_new_id = false;
  /// It asked with SYNC, so it knows no offsets and sends no acknowledgements.
  bool predates_psync = false;
  bool only_snapshot = false;
};

/// What a primary sends to one replica: perhaps a snapshot, and then the change log. It hands the
/// connection only as much as that can send soon. Any thread may use it, once it is attached.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  enum class State : uint8_t { waiting, sending_snapshot, online };

  using Traits = ReplicaTraits;
  /// Replicas that get the same snapshot share its bytes.
  using Piece = std::shared_ptr<const std::string>;

  Feed(std::shared_ptr<wire::Client> client, Traits traits, const Backlog& backlog);

  wire::Client& client() const { return *client_; }
  const Traits& traits() const { return traits_; }
  State state() const { return state_; }
  bool is_online() const { return state_ == State::online && !client_->closed(); }
  uint64_t acknowledged() const { return acknowledged_; }
  wire::Clock::duration lag() const { return wire::Clock::now() - last_heard_.get(); }

  /// Sends the log from `cursor` on.
  void follow(Backlog::Cursor cursor);
  /// Keeps the log from `cursor` on, for when the snapshot has been sent.
  void begin_snapshot(Backlog::Cursor cursor);
  /// It is online once its connection has been handed all that was sent so far.
  void end_snapshot();
  /// Sends bytes that come before the log.
  void send(Piece piece);
  void send(std::string_view bytes) { send(std::make_shared<const std::string>(bytes)); }
  bool has_room() const;

  void acknowledge(uint64_t offset);
  /// There is more in the backlog.
  void wake();
  /// Closes a replica that is silent or too far behind.
  void enforce_limits(const Config& config);

 private:
  void pump();
  bool send_some();

  std::shared_ptr<wire::Client> client_;
  Traits traits_;
  const Backlog& backlog_;
  std::atomic<State> state_ = State::waiting;
  Relaxed<uint64_t> acknowledged_;
  Relaxed<wire::Clock::time_point> last_heard_ = wire::Clock::now();
  std::atomic<bool> pump_posted_ = false;
  std::optional<wire::Clock::time_point> over_soft_limit_;

  mutable std::mutex mutex_;
  std::deque<Piece> ahead_;
  size_t ahead_bytes_ = 0;
  bool snapshot_ended_ = false;
  std::optional<Backlog::Cursor> cursor_;
  /// A replica finds the end mark only at the end of what it reads, so the log waits for its word.
  bool log_flows_ = false;
};

}  // namespace seawall::backend
