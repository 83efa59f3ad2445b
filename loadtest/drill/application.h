#pragma once

#include "loadtest/drill/shop.h"
#include "loadtest/harness/client.h"

namespace seawall::loadtest {

/// What the application stores for a product that does not exist.
inline constexpr std::string_view cached_null = "null";

/// One thread of an ordinary cache-aside application, which knows nothing of Seawall.
class Application {
 public:
  Application(uint16_t cache_port, Shop& shop, std::chrono::milliseconds ttl)
      : cache_(cache_port), shop_(shop), ttl_(ttl) {}

  /// Reads the cache, and after a nil the database. Throws if the answer is wrong.
  void read(size_t id);
  void store(size_t id, const std::string& body);

 private:
  Client cache_;
  Shop& shop_;
  std::chrono::milliseconds ttl_;
};

}  // namespace seawall::loadtest
