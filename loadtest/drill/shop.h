#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "loadtest/drill/sql_client.h"
#include "loadtest/harness/temp_folder.h"

namespace seawall::loadtest {

/// The drill's table of products 1 to `products`, which counts its queries. The table is made anew,
/// never taken over, and is dropped at the end.
///
/// A look-up by id takes microseconds, so no load would ever pile up on it. To stand for real work,
/// the shop runs `capacity` queries at a time, in order, and makes each last `query_time`.
class Shop {
 public:
  static constexpr size_t products = 10'000;
  static constexpr size_t capacity = 8;
  static constexpr std::string_view table = "seawall_drill";

  struct Load {
    size_t queries = 0;
    size_t peak = 0;  ///< The most that were running or waiting at once.
  };

  /// Without a `url`, it has a SQLite file of its own.
  explicit Shop(std::chrono::milliseconds query_time, const std::string& url = "");
  ~Shop();

  /// Inserts the products.
  void stock();
  static std::string body_of(size_t id, bool updated = false);
  const std::string& url() const { return url_; }

  /// Throws after `break_down`.
  std::optional<std::string> select(size_t id);
  void update(size_t id);
  /// Makes every query fail, the gateway's too, by renaming a column.
  void break_down();
  Load load() const;

 private:
  TempFolder folder_;
  std::string url_;
  SqlClient run_;
  std::chrono::milliseconds query_time_;
  mutable std::mutex mutex_;
  std::condition_variable query_ended_;
  Load load_;
  size_t ended_ = 0;
};

}  // namespace seawall::loadtest
