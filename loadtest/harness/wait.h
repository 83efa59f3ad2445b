#pragma once

#include <chrono>
#include <thread>

namespace seawall::loadtest {

using Clock = std::chrono::steady_clock;

/// Long enough for a loaded machine; only a failure ever takes this long.
inline constexpr std::chrono::milliseconds patience{20'000};

/// Polls `condition`, and says whether it came true in time.
template <class Condition>
[[nodiscard]] bool wait_until(Condition condition, std::chrono::milliseconds limit = patience) {
  const auto deadline = Clock::now() + limit;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace seawall::loadtest
