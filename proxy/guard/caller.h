#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "proxy/guard/admission.h"
#include "proxy/guard/backpressure.h"

namespace seawall::proxy {

class HeldRead;
class Rule;

using KeyTest = std::function<bool(int db, std::string_view key)>;

/// What a write that is about to run does to a read of its key that waits on the same connection.
enum class OwnWrite : uint8_t {
  fills,    ///< It may be the fill that the read waits for.
  retimes,  ///< It only sets a TTL, and so is part of a fill that came before it.
  other,    ///< The read came first, and must not see its effect.
};

/// One connection, as the guard sees it: its held reads and their deadlines. It lives in a
/// shared_ptr and on its executor's thread, and must be closed before it is dropped.
class Caller : public std::enable_shared_from_this<Caller> {
 public:
  /// With this much memory in held reads, the connection should send no more for now.
  static constexpr size_t max_held_bytes = size_t{32} << 20;

  /// `batch` stands for whichever of the connection's batches is running. `backlog` is not called
  /// once the caller is closed.
  Caller(Executor& executor, size_t thread, Batch& batch, std::function<Backlog()> backlog)
      : executor_(executor),
        thread_(thread),
        batch_(batch),
        backpressure_(std::make_shared<Backpressure>(executor, std::move(backlog))) {}

  Executor& executor() const { return executor_; }
  size_t thread() const { return thread_; }
  const Holder& holder() const { return holder_; }
  Backpressure& backpressure() const { return *backpressure_; }
  /// The same ticket for all of a batch's misses under `rule`.
  Admission::TicketPtr ticket_for(const Rule& rule);
  /// Notes the connection's latest nil, for frameworks that then read the key again.
  void note_nil(KeyDigest key) { last_nil_ = key; }
  /// True once for that key.
  bool reads_again(KeyDigest key) {
    return last_nil_ == key && std::exchange(last_nil_, std::nullopt);
  }

  void hold(const std::shared_ptr<HeldRead>& read);
  void release(HeldRead& read);
  bool holds_reads() const { return !by_deadline_.empty(); }
  bool is_full() const { return held_bytes_ >= max_held_bytes; }
  void when_not_full(std::function<void()> resume) { resume_ = std::move(resume); }

  void before_write(int db, std::string_view key, OwnWrite write);
  /// Without `db`, of every database.
  void before_flush(std::optional<int> db);
  /// Ends the cache-aside waits of each read that waits for a key that is `free`.
  void end_waits(const KeyTest& free);
  /// Gives every held read what it would get after `max_wait`.
  void time_out_all();
  /// Drops the held reads unanswered.
  void close();

 private:
  using Reads = std::vector<std::shared_ptr<HeldRead>>;
  using KeyIndex = std::set<std::tuple<int, KeyDigest, HeldRead*>>;

  /// Takes the first read of `key` out of `index`; null if there is none.
  static HeldRead* take(KeyIndex& index, int db, KeyDigest key);
  Reads all_reads() const;
  void set_timer();
  void time_out_due();

  Executor& executor_;
  size_t thread_;
  Batch& batch_;
  std::shared_ptr<Backpressure> backpressure_;
  Holder holder_;
  std::vector<std::pair<const Rule*, Admission::TicketPtr>> tickets_;
  std::map<std::pair<Time, HeldRead*>, std::shared_ptr<HeldRead>> by_deadline_;
  /// The held reads by their cache-aside keys, until a fill is sent behind them, and after.
  KeyIndex unfilled_;
  KeyIndex filled_;
  /// The same by their read-through keys, until any write is sent behind them.
  KeyIndex loading_;
  std::optional<KeyDigest> last_nil_;
  size_t held_bytes_ = 0;
  Time timer_ = Time::max();
  std::function<void()> resume_;
};

}  // namespace seawall::proxy
