#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "loadtest/harness/database.h"
#include "loadtest/harness/temp_folder.h"

namespace seawall::loadtest {

/// The drill's SQLite database of products 1 to `products`, which counts its queries.
///
/// SQLite answers in microseconds, so no load would ever pile up on it. To stand for a database
/// server, the shop runs `capacity` queries at a time, in order, and makes each last `query_time`.
class Shop {
 public:
  static constexpr size_t products = 10'000;
  static constexpr size_t capacity = 8;

  struct Load {
    size_t queries = 0;
    size_t peak = 0;  ///< The most that were running or waiting at once.
  };

  explicit Shop(std::chrono::milliseconds query_time);

  static std::string body_of(size_t id);
  std::filesystem::path file() const { return folder_ / "shop.db"; }

  std::optional<std::string> select(size_t id);
  Load load() const;

 private:
  TempFolder folder_;
  Database database_;
  std::chrono::milliseconds query_time_;
  mutable std::mutex mutex_;
  std::condition_variable query_ended_;
  Load load_;
  size_t ended_ = 0;
};

}  // namespace seawall::loadtest
