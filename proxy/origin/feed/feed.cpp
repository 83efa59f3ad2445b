#include "proxy/origin/feed.h"

#include <condition_variable>
#include <thread>

#include "proxy/origin/feed/change_log.h"
#include "proxy/origin/mysql.h"
#include "proxy/origin/postgres.h"
#include "proxy/origin/query_pool.h"
#include "proxy/origin/transport.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;
using Clock = Deadline::Clock;

constexpr auto probe_interval = 50ms;
constexpr auto visibility_interval = 10ms;
constexpr auto retry_interval = 500ms;
constexpr size_t max_unseen = 65'536;

/// Reads one connection's log until it breaks, and keeps the listener's three marks up to date.
class Follower {
 public:
  Follower(ChangeLog& log, FeedListener& listener, uint64_t& serial, const Deadline& deadline)
      : log_(log), listener_(listener), serial_(serial), deadline_(deadline) {}

  Status step() {
    ChangeLog::Piece piece = unseen_.size() < max_unseen ? TRY(log_.read(deadline_)) : pause();
    if (!piece.changes.empty()) {
      unseen_.push_back(piece.mark);
      listener_.changed(piece.changes, ++serial_);
    }
    if (piece.heard) deadline_.renew();
    if (deadline_.passed()) return deadline_.error();
    const Clock::time_point now = Clock::now();
    if (!unseen_.empty() && now >= next_look_) TRY(look_for_changes(now));
    if (probe_ && log_.reached() >= probe_->position)
      listener_.current(std::exchange(probe_, {})->time);
    return now >= next_probe_ ? probe(now) : Status();
  }

 private:
  struct Probe {
    Clock::time_point time;
    ChangeLog::Position position = 0;
  };

  static ChangeLog::Piece pause() {
    std::this_thread::sleep_for(visibility_interval);
    return {.heard = true};
  }

  Status look_for_changes(Clock::time_point now) {
    next_look_ = now + visibility_interval;
    const size_t seen = TRY(log_.count_visible(unseen_, deadline_));
    unseen_.erase(unseen_.begin(), unseen_.begin() + seen);
    if (seen > 0) listener_.visible(serial_ - unseen_.size());
    return {};
  }

  Status probe(Clock::time_point now) {
    next_probe_ = now + probe_interval;
    if (!probe_) probe_ = {now, TRY(log_.end(deadline_))};
    // The log is given up one checkpoint behind, once the listener is done with all before that.
    if (listener_.applied() >= checkpoint_.first) {
      applied_ = checkpoint_.second;
      checkpoint_ = {serial_, log_.reached()};
    }
    return log_.acknowledge(applied_);
  }

  ChangeLog& log_;
  FeedListener& listener_;
  uint64_t& serial_;
  Deadline deadline_;
  /// The marks of the last serials, which SELECT has not yet been seen to see.
  std::deque<ChangeLog::Mark> unseen_;
  std::optional<Probe> probe_;
  std::pair<uint64_t, ChangeLog::Position> checkpoint_;
  ChangeLog::Position applied_ = 0;
  Clock::time_point next_look_;
  Clock::time_point next_probe_;
};

class LogFeed final : public Feed {
 public:
  LogFeed(OriginOptions origin, FeedOptions options, FeedListener& listener)
      : origin_(std::move(origin)),
        options_(std::move(options)),
        listener_(listener),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

 private:
  void run(const std::stop_token& stop) {
    std::mutex unshared;
    std::unique_lock lock(unshared);
    while (!stop.stop_requested()) {
      const Status ended = follow(stop);
      if (stop.stop_requested()) return;
      listener_.visible(serial_);
      const std::string why = origin_message(origin_.name, ended.message());
      if (why != std::exchange(last_reason_, why)) listener_.lost(why);
      std::condition_variable_any().wait_for(lock, stop, retry_interval, [] { return false; });
    }
  }

  Status follow(const std::stop_token& stop) {
    const auto log =
        (is_postgres_url(origin_.url) ? postgres_log : mysql_log)(secured_url(origin_), options_);
    // A new slot has to wait for the transactions that are under way.
    const Deadline patience(origin_.timeout * stream_patience, stop);
    listener_.following(TRY(log->open(patience)));
    last_reason_.clear();
    Follower follower(*log, listener_, serial_, Deadline(origin_.timeout * stream_patience, stop));
    for (;;) TRY(follower.step());
  }

  const OriginOptions origin_;
  const FeedOptions options_;
  FeedListener& listener_;
  uint64_t serial_ = 0;
  std::string last_reason_;
  std::jthread thread_;
};

}  // namespace

Status check_feed(const std::string& url, const FeedOptions& options) {
  constexpr size_t max_slot_name = 63;
  if (!is_postgres_url(url) && !is_mysql_url(url)) {
    return Error("a feed needs a PostgreSQL or MySQL origin");
  }
  if (options.table.empty() || options.id.empty()) return Error("a feed needs `table` and `id`");
  if (is_mysql_url(url))
    return options.slot.empty() ? Status() : Error("only PostgreSQL has a `slot`");
  if (options.publication.empty()) return Error("a feed from PostgreSQL needs a `publication`");
  if (options.slot.size() > max_slot_name ||
      options.slot.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") !=
          std::string::npos) {
    return Error("a `slot` is named with up to 63 lower-case letters, digits and underscores");
  }
  return {};
}

Result<std::unique_ptr<Feed>> open_feed(const OriginOptions& origin, const FeedOptions& options,
                                        FeedListener& listener) {
  TRY(check_feed(origin.url, options));
  return std::make_unique<LogFeed>(origin, options, listener);
}

}  // namespace seawall::proxy
