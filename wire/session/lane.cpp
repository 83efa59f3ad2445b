#include "wire/session/lane.h"

#include "wire/session/connection.h"

namespace seawall::wire {
namespace {

/// Few enough that the first of them is answered soon, and what is prefetched stays in the cache.
constexpr size_t group_size = 16;
/// As many as have their entries in the first-level cache together.
constexpr size_t requests_at_once = 48;
/// A reply waits for the rest of its batch for one to two of these.
constexpr std::chrono::milliseconds gathering_period{2};

}  // namespace

Server::Lane::Lane(size_t index) : loop(index) {
  loop.before_poll = [this] { run_group(); };
}

void Server::Lane::run_soon(std::shared_ptr<Connection> connection) {
  group_.push_back(std::move(connection));
  if (group_.size() >= group_size || connections.size() == 1) return run_group();
  if (std::exchange(group_posted_, true)) return;
  loop.post([this] {
    group_posted_ = false;
    run_group();
  });
}

// A busy script enters this again from within `run`, so progress is kept in members.
void Server::Lane::run_group() {
  loop.refresh_time();
  const auto waiting = std::span(group_).subspan(ran_);
  for (const auto& connection : waiting) connection->look_ahead();
  for (const auto& connection : waiting) connection->prefetch(0);
  for (size_t prefetched = ran_; ran_ < group_.size();) {
    if (ran_ >= prefetched) prefetched = prefetch_entries();
    const std::shared_ptr<Connection> connection = group_[ran_++];
    connection->run();
    // The group was finished from within, at a time when this one could not send.
    if (ran_ == 0) connection->settle();
  }
  for (const auto& connection : group_) connection->settle();
  group_.clear();
  ran_ = 0;
}

size_t Server::Lane::prefetch_entries() {
  size_t end = ran_;
  for (size_t requests = 0; end < group_.size() && requests < requests_at_once; ++end) {
    requests += group_[end]->parsed_requests();
  }
  for (int step = 1; step < Service::prefetch_steps; ++step) {
    for (size_t next = ran_; next < end; ++next) group_[next]->prefetch(step);
  }
  return end;
}

std::unique_ptr<Batch> Server::Lane::take_batch() {
  if (spare_batches_.empty()) return std::make_unique<Batch>();
  std::unique_ptr<Batch> batch = std::move(spare_batches_.back());
  spare_batches_.pop_back();
  return batch;
}

void Server::Lane::flush_soon(std::shared_ptr<Connection> connection) {
  unflushed_.push_back(std::move(connection));
  if (unflushed_.size() > 1) return;
  loop.post([this] {
    flushing_.swap(unflushed_);
    for (const auto& waiting : flushing_) waiting->flush_deferred();
    flushing_.clear();
  });
}

void Server::Lane::limit_gathering(std::shared_ptr<Connection> connection, uint64_t calls) {
  if (young_.empty() && old_.empty()) {
    gathering_timer_.every(gathering_period, [this] { age_gatherings(); });
  }
  young_.push_back({std::move(connection), calls});
}

void Server::Lane::age_gatherings() {
  for (const Gathering& overdue : std::exchange(old_, std::exchange(young_, {}))) {
    overdue.connection->stop_gathering(overdue.calls);
  }
  if (young_.empty() && old_.empty()) gathering_timer_.cancel();
}

}  // namespace seawall::wire
