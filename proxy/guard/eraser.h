#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "proxy/config/config.h"
#include "proxy/guard/cache.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"
#include "proxy/guard/trouble_log.h"

namespace seawall::proxy {

/// Deletes one rule's keys, now or later, and tries again until the backend has taken each delete.
/// If too many are owed, it gives up their names and sweeps the whole rule instead. Thread-safe,
/// and may be called under the backend's locks.
class Eraser {
 public:
  static constexpr size_t max_bytes = size_t{64} << 20;

  enum class Reason : uint8_t {
    outdated,
    repeat,    ///< `delete_again`
    doubtful,  ///< The key's present value must go, so `spare` calls this off.
  };
  enum class Pace : uint8_t { gradual, at_once };

  /// These run on the home loop, under no lock.
  struct Hooks {
    std::function<bool(std::string_view key)> owns;
    std::function<void(std::string_view key)> before_repeat;
    Task after_sweep;
  };

  Eraser(const RuleConfig& config, Cache& cache, Executor& home, KeyMarks& marks, Hooks hooks);

  void erase(std::string_view key, Reason reason, Duration delay = {});
  /// The key has a new and good value.
  void spare(KeyDigest key);
  /// Deletes every key of the rule. A sweep that is under way is followed by another.
  void sweep(Pace pace);
  /// Whether all that was due by `time` is done.
  bool is_done_through(Time time) const;

 private:
  struct Order {
    std::string key;
    Reason reason;
  };
  struct Doubt {
    Doubt(KeyMarks& marks, KeyDigest key) : mark(marks, key) {}
    Mark mark;
    bool sent = false;
  };
  using Agenda = std::multimap<Time, Order>;

  void schedule();
  void send_due();
  void conclude(const std::vector<Agenda::iterator>& orders, const Status& status);
  void sweep_for_overflow();
  void start_sweep();
  void sweep_from(const std::string& cursor);
  void sweep_page(const std::string& cursor, const wire::Value& page);

  const RuleConfig& config_;
  Cache& cache_;
  Executor& home_;
  KeyMarks& marks_;
  Hooks hooks_;
  TroubleLog trouble_;

  mutable std::mutex mutex_;
  /// An order stays here until the backend has taken it.
  Agenda agenda_;
  size_t bytes_ = 0;
  std::unordered_map<KeyDigest, Doubt> doubtful_;
  bool sending_ = false;
  Time next_attempt_;
  Time scheduled_for_ = Time::max();
  std::optional<Pace> sweep_wanted_;
  std::optional<Pace> sweeping_;
  /// When the last order that did not fit is due.
  std::optional<Time> overflow_due_;
};

}  // namespace seawall::proxy
