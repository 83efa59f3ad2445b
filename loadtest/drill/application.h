#pragma once

#include "loadtest/drill/shop.h"
#include "loadtest/harness/client.h"

namespace seawall::loadtest {

/// What the application stores for a product that does not exist.
inline constexpr std::string_view cached_null = "null";

/// The cache that the drill uses, and what all of its keys start with.
struct Endpoint {
  uint16_t port = 0;
  std::string prefix = "product:";
  std::string password;

  Client connect() const;
  std::string key_of(size_t id) const { return prefix + std::to_string(id); }
};

/// One thread of an ordinary cache-aside application, which knows nothing of Seawall.
class Application {
 public:
  /// If it `expects_faults`, it takes a cache error for a miss, as many frameworks do.
  Application(const Endpoint& cache, Shop& shop, std::chrono::milliseconds ttl, bool expects_faults)
      : endpoint_(cache),
        cache_(cache.connect()),
        shop_(shop),
        ttl_(ttl),
        expects_faults_(expects_faults) {}

  /// Reads the cache, and after a nil the database. Gives nothing after an expected fault.
  std::optional<std::string> read(size_t id);
  void store(size_t id, const std::string& body);
  /// Changes the row, and then deletes its key.
  void update(size_t id);

 private:
  Reply run(const Command& command);

  const Endpoint& endpoint_;
  Client cache_;
  Shop& shop_;
  std::chrono::milliseconds ttl_;
  bool expects_faults_;
};

}  // namespace seawall::loadtest
