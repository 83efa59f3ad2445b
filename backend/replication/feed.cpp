#include "backend/replication/feed.h"

#include "wire/log.h"
#include "wire/net/address.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;

constexpr size_t window = 1 << 20;

}  // namespace

Feed::Feed(std::shared_ptr<wire::Client> client, Traits traits, const Backlog& backlog)
    : client_(std::move(client)), traits_(std::move(traits)), backlog_(backlog) {
  if (traits_.ip.empty()) traits_.ip = wire::host_of(client_->endpoints().remote);
  client_->activity.role = wire::Role::replica;
  client_->activity.never_evicted = true;
}

void Feed::follow(Backlog::Cursor cursor) {
  const std::lock_guard lock(mutex_);
  cursor_ = std::move(cursor);
  log_flows_ = true;
  state_ = State::online;
  wake();
}

void Feed::begin_snapshot(Backlog::Cursor cursor) {
  const std::lock_guard lock(mutex_);
  if (!traits_.only_snapshot) cursor_ = std::move(cursor);
  log_flows_ = !traits_.takes_end_mark;
  last_heard_ = wire::Clock::now();
  state_ = State::sending_snapshot;
}

void Feed::end_snapshot() {
  const std::lock_guard lock(mutex_);
  snapshot_ended_ = true;
  wake();
}

void Feed::send(Piece piece) {
  const std::lock_guard lock(mutex_);
  if (client_->closed()) return;
  ahead_bytes_ += piece->size();
  ahead_.push_back(std::move(piece));
  wake();
}

bool Feed::has_room() const {
  const std::lock_guard lock(mutex_);
  return ahead_bytes_ < window || client_->closed();
}

void Feed::acknowledge(uint64_t offset) {
  const std::lock_guard lock(mutex_);
  acknowledged_ = std::max(acknowledged_.get(), offset);
  last_heard_ = wire::Clock::now();
  if (!std::exchange(log_flows_, true)) wake();
}

void Feed::wake() {
  if (pump_posted_.exchange(true)) return;
  client_->loop().post([self = shared_from_this()] { self->pump(); });
}

bool Feed::send_some() {
  std::unique_lock lock(mutex_);
  if (state_ == State::sending_snapshot) last_heard_ = wire::Clock::now();
  Piece piece;
  std::string_view bytes;
  if (!ahead_.empty()) {
    piece = std::move(ahead_.front());
    ahead_.pop_front();
    ahead_bytes_ -= piece->size();
    bytes = *piece;
  }
  const bool comes_online = ahead_.empty() && std::exchange(snapshot_ended_, false);
  if (comes_online) state_ = State::online;
  if (!piece && state_ == State::online && log_flows_ && cursor_) bytes = backlog_.read(*cursor_);
  lock.unlock();
  if (!bytes.empty()) client_->complete(client_->defer(), bytes);
  if (comes_online && traits_.only_snapshot) {
    client_->close_after_replies();
    client_->resume();
  }
  return !bytes.empty();
}

void Feed::pump() {
  if (client_->closed()) return;
  if (client_->output().size() >= window) {
    return client_->when_drained([self = weak_from_this()] {
      if (const auto feed = self.lock()) feed->pump();
    });
  }
  pump_posted_ = false;
  for (int round = 0; round < 8 && client_->output().size() < window; ++round) {
    if (!send_some()) return;
  }
  wake();
}

void Feed::enforce_limits(const Config& config) {
  const std::lock_guard lock(mutex_);
  const auto now = wire::Clock::now();
  const auto silence = std::min(lag(), now - client_->activity.last_active.get());
  const bool owes_word = state_ == State::online ? !traits_.predates_psync : !ahead_.empty();
  if (owes_word && silence > config.repl_timeout * 1s) {
    return client_->kill("the replica has been silent for repl-timeout");
  }
  const Config::OutputLimit& limit = config.replica_output;
  const uint64_t behind = cursor_ ? backlog_.end() - cursor_->offset() : 0;
  // What the backlog keeps anyway costs nothing more.
  const auto exceeds = [&](size_t bytes) {
    return bytes > 0 && behind > std::max(bytes, config.repl_backlog_size);
  };
  over_soft_limit_ = exceeds(limit.soft) ? over_soft_limit_.value_or(now)
                                         : std::optional<wire::Clock::time_point>();
  if (exceeds(limit.hard) || now - over_soft_limit_.value_or(now) > limit.soft_seconds * 1s) {
    client_->kill(
        fmt::format("the replica is {} bytes behind, past client-output-buffer-limit", behind));
  }
}

}  // namespace seawall::backend
