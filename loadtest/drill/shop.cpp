#include "loadtest/drill/shop.h"

#include <fmt/core.h>

#include <thread>

namespace seawall::loadtest {

Shop::Shop(std::chrono::milliseconds query_time, const std::string& url)
    : url_(url.empty() ? "sqlite:" + (folder_ / "shop.db").string() : url),
      run_(connect_sql(url_)),
      query_time_(query_time) {
  run_(fmt::format("CREATE TABLE {} (id BIGINT PRIMARY KEY, body VARCHAR(40) NOT NULL)", table));
}

Shop::~Shop() {
  try {
    run_(fmt::format("DROP TABLE {}", table));
  } catch (const std::exception& error) {
    fmt::print(stderr, "The table {} is left behind: {}\n", table, error.what());
  }
}

void Shop::stock() {
  std::string rows;
  for (size_t id = 1; id <= products; ++id) {
    rows += fmt::format("{}({}, '{}')", id == 1 ? "" : ",", id, body_of(id));
  }
  run_(fmt::format("INSERT INTO {} VALUES {}", table, rows));
}

std::string Shop::body_of(size_t id, bool updated) {
  return fmt::format("product {}{}", id, updated ? ", updated" : "");
}

std::optional<std::string> Shop::select(size_t id) {
  std::unique_lock lock(mutex_);
  const size_t turn = load_.queries++;
  load_.peak = std::max(load_.peak, load_.queries - ended_);
  query_ended_.wait(lock, [&] { return turn < ended_ + capacity; });
  std::optional<std::string> body;
  std::exception_ptr failure;
  try {
    body = run_(fmt::format("SELECT body FROM {} WHERE id = {}", table, id));
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  lock.unlock();

  std::this_thread::sleep_for(query_time_);
  lock.lock();
  ++ended_;
  query_ended_.notify_all();
  if (failure) std::rethrow_exception(failure);
  return body;
}

void Shop::update(size_t id) {
  const std::lock_guard lock(mutex_);
  run_(fmt::format("UPDATE {} SET body = '{}' WHERE id = {}", table, body_of(id, true), id));
}

void Shop::break_down() {
  const std::lock_guard lock(mutex_);
  run_(fmt::format("ALTER TABLE {} RENAME COLUMN body TO broken", table));
}

Shop::Load Shop::load() const {
  const std::lock_guard lock(mutex_);
  return load_;
}

}  // namespace seawall::loadtest
