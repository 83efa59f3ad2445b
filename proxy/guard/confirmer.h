#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "proxy/config/config.h"
#include "proxy/guard/asker.h"
#include "proxy/guard/breaker.h"
#include "proxy/guard/trouble_log.h"

namespace seawall::proxy {

/// Checks a filter's rejections with the origin, in paced batches. An id is only ever answered by a
/// look-up that began after it was asked for, so a committed row is never called absent.
/// Thread-safe.
class Confirmer {
 public:
  static constexpr Duration interval = std::chrono::milliseconds(10);

  Confirmer(const RuleConfig& config, Origin& origin, size_t max_queries, Executor& home);

  /// False if the queue is full.
  bool ask(std::string_view id, Asker asker);

 private:
  void schedule();
  void start_lookup();
  static void answer(const std::vector<std::vector<Asker>>& askers,
                     const std::vector<SharedRow>& rows);

  const RuleConfig& config_;
  Origin& origin_;
  Executor& home_;
  TroubleLog trouble_;

  std::mutex mutex_;
  std::unordered_map<std::string, std::vector<Asker>> askers_;
  /// The keys of `askers_`, in order of arrival.
  std::deque<const std::string*> queue_;
  size_t asker_count_ = 0;
  size_t queued_bytes_ = 0;
  Breaker breaker_;
  Time next_start_;
  bool scheduled_ = false;
};

}  // namespace seawall::proxy
