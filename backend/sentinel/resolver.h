#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>

#include "wire/net/event_loop.h"

namespace seawall::backend::sentinel {

/// Remembers what names resolve to, and looks them up again on other threads, so that a slow name
/// server cannot stall the sentinel.
class Resolver {
 public:
  /// The last address that the name had. With `wait`, one that has none is looked up first.
  std::optional<std::string> resolve(const std::string& name, bool wait);

 private:
  struct Entry {
    std::optional<std::string> ip;
    std::future<std::optional<std::string>> lookup;
    wire::Clock::time_point next_lookup;

    void take_result();
  };

  size_t count_lookups();

  std::map<std::string, Entry> entries_;
};

/// The address that this machine's connections to `ip` come from.
std::string source_ip_towards(const std::string& ip);

}  // namespace seawall::backend::sentinel
