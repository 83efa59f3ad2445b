#pragma once

#include <atomic>
#include <memory>

#include "proxy/guard/cache.h"
#include "proxy/guard/executor.h"
#include "proxy/origin/origin.h"

namespace seawall::proxy {

/// Knows whether anything may still call a rule, so that one that a reload has retired can finish
/// its work and then be freed.
///
/// A rule's stages hand out tasks and callbacks that point at them. They do so only through the
/// stand-ins here, which tie a token to each. Once the rule gets no new work and no token is left,
/// nothing can reach it. Thread-safe.
class Tether {
 public:
  using Token = std::shared_ptr<const void>;

  /// `origin` may be null.
  Tether(Cache& cache, Executor& home, Executor& worker, Origin* origin);

  Cache& cache() const { return *cache_; }
  Executor& home() const { return *home_; }
  Executor& worker() const { return *worker_; }
  Origin* origin() const { return origin_.get(); }

  Token token() const { return token_; }
  template <class Function>
  auto tie(Function function) const {
    // The token comes first, and so goes last.
    return [tied = std::pair(token(), std::move(function))](auto&&... arguments) mutable {
      tied.second(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  /// From now on, a task whose time is far off is dropped.
  void cut() { cut_ = true; }
  bool is_cut() const { return cut_; }
  bool is_slack() const;

 private:
  Token token_ = std::make_shared<char>();
  std::atomic<bool> cut_ = false;
  std::unique_ptr<Cache> cache_;
  std::unique_ptr<Executor> home_;
  std::unique_ptr<Executor> worker_;
  std::unique_ptr<Origin> origin_;
};

class TiedBatch final : public Batch {
 public:
  TiedBatch(const Tether& tether, Batch& batch) : tether_(tether), batch_(batch) {}
  void at_end(Task task) override { batch_.at_end(tether_.tie(std::move(task))); }

 private:
  const Tether& tether_;
  Batch& batch_;
};

}  // namespace seawall::proxy
