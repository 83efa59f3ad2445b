#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace seawall::backend {

inline void relax_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Waits for something that another thread will do in well under a microsecond, unless it has lost
/// its core or runs a slow command. Sleeping blindly spares that thread a wake-up call.
template <class Ready>
void spin_then_sleep(Ready ready) {
  constexpr int spins = 256;
  constexpr int yields = 16;
  for (int attempt = 0; !ready(); attempt += attempt < spins + yields) {
    if (attempt < spins) {
      relax_core();
    } else if (attempt < spins + yields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

class SpinLock {
 public:
  bool try_lock() { return !locked_.exchange(true, std::memory_order_acquire); }
  void lock() {
    if (try_lock()) [[likely]]
      return;
    spin_then_sleep([this] { return !locked_.load(std::memory_order_relaxed) && try_lock(); });
  }
  /// Returns once whoever holds it now is done, without writing to it.
  void wait_for_holder() const {
    spin_then_sleep([this] { return !locked_.load(std::memory_order_acquire); });
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_ = false;
};

}  // namespace seawall::backend
