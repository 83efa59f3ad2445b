#include "proxy/origin/query_pool.h"

#include <algorithm>

namespace seawall::proxy {

std::string origin_message(std::string_view origin, std::string_view message) {
  std::string line = fmt::format("origin {}: {}", origin, message);
  std::replace_if(
      line.begin(), line.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  return line;
}

OriginLoad QueryPool::load_so_far() const {
  const std::lock_guard lock(load_mutex_);
  return load_;
}

Deadline::Clock::time_point QueryPool::count_start() {
  const std::lock_guard lock(load_mutex_);
  ++load_.queries;
  load_.peak_queries = std::max(load_.peak_queries, ++running_);
  return Deadline::Clock::now();
}

void QueryPool::count_end(Deadline::Clock::time_point began, bool succeeded) {
  const std::lock_guard lock(load_mutex_);
  --running_;
  load_.failures += !succeeded;
  load_.latency.add(Deadline::Clock::now() - began);
}

}  // namespace seawall::proxy
