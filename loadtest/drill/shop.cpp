#include "loadtest/drill/shop.h"

#include <fmt/core.h>

#include <thread>

namespace seawall::loadtest {

Shop::Shop(std::chrono::milliseconds query_time) : database_(file()), query_time_(query_time) {
  database_.run(fmt::format(
      "CREATE TABLE product (id INTEGER PRIMARY KEY, body TEXT NOT NULL);"
      "WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < {}) "
      "INSERT INTO product SELECT id, 'product ' || id FROM ids",
      products));
}

std::string Shop::body_of(size_t id) { return fmt::format("product {}", id); }

std::optional<std::string> Shop::select(size_t id) {
  std::unique_lock lock(mutex_);
  const size_t turn = load_.queries++;
  load_.peak = std::max(load_.peak, load_.queries - ended_);
  query_ended_.wait(lock, [&] { return turn < ended_ + capacity; });
  auto body = database_.run(fmt::format("SELECT body FROM product WHERE id = {}", id));
  lock.unlock();

  std::this_thread::sleep_for(query_time_);
  lock.lock();
  ++ended_;
  query_ended_.notify_all();
  return body;
}

Shop::Load Shop::load() const {
  const std::lock_guard lock(mutex_);
  return load_;
}

}  // namespace seawall::loadtest
