#pragma once

#include <mutex>

#include "proxy/origin/workers.h"

namespace seawall::proxy {

/// Starts with the origin's name, and is one line, since it may end up in a log or a RESP error.
std::string origin_message(std::string_view origin, std::string_view message);

/// Runs an origin's blocking operations on its workers, with a deadline, and counts them. Declare
/// it after what the operations use, so that its threads end first.
class QueryPool {
 public:
  explicit QueryPool(const OriginOptions& options) : name_(options.name), workers_(options) {}

  /// `operation(worker, deadline)` gives a Result<T>. Its error, or a refusal, is named.
  template <class T, class Operation>
  void submit(Origin::Done<T> done, std::chrono::milliseconds limit, Operation operation) {
    const auto finish =
        [this, done = std::make_shared<Origin::Done<T>>(std::move(done))](Result<T> result) {
          (*done)(result.ok() ? std::move(result) : Error(named(result.message())));
        };
    auto run = [this, finish, limit, operation = std::move(operation)](
                   size_t worker, const std::stop_token& stop) {
      Deadline deadline(limit, stop);
      const auto began = count_start();
      Result<T> result = operation(worker, deadline);
      count_end(began, result.ok());
      finish(std::move(result));
    };
    workers_.submit({std::move(run), finish});
  }

  void when_idle(std::function<void(size_t worker)> rest) { workers_.when_idle(std::move(rest)); }

  std::string named(std::string_view message) const { return origin_message(name_, message); }
  OriginLoad load_so_far() const;

 private:
  Deadline::Clock::time_point count_start();
  void count_end(Deadline::Clock::time_point began, bool succeeded);

  const std::string name_;
  mutable std::mutex load_mutex_;
  OriginLoad load_;
  size_t running_ = 0;
  Workers workers_;
};

}  // namespace seawall::proxy
