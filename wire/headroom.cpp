#include "wire/headroom.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <mutex>
#include <utility>

#include "wire/process.h"

#ifdef SEAWALL_JEMALLOC
#include <jemalloc/jemalloc.h>

// Without the background thread, an idle server would never give freed pages back.
// An oversize block goes back at once, and so costs a fault for each page whenever it is used.
#define HEAP_OPTIONS \
  "background_thread:true,dirty_decay_ms:2000,muzzy_decay_ms:0,oversize_threshold:67108864"
const char* malloc_conf = HEAP_OPTIONS;
#endif

namespace seawall::wire {
namespace {

constexpr size_t store_margin = size_t{64} << 20;
/// A thread is granted this much in small claims before it measures again.
constexpr size_t credit_bytes = size_t{256} << 10;

/// The margin has room for a few threads to be granted less than this at the same time.
constexpr size_t promised_bytes = size_t{4} << 20;

/// What is granted, and may not be allocated yet.
struct {
  std::mutex mutex;
  int holders = 0;
  /// What will be left once the holders have it all.
  size_t left = SIZE_MAX;
} promises;
thread_local bool holds_promise = false;

size_t cap_on(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

bool has_cap() { return std::min(cap_on(RLIMIT_AS), cap_on(RLIMIT_DATA)) != RLIM_INFINITY; }

size_t bytes_left() {
  std::array<size_t, 6> pages{};
  // It stays open, since clients may take every descriptor.
  thread_local std::ifstream statm;
  if (!statm.is_open()) statm.open("/proc/self/statm");
  statm.seekg(0);
  for (size_t& field : pages) statm >> field;
  const auto left = [](int resource, size_t used_pages) {
    const size_t cap = cap_on(resource);
    return cap - std::min(cap, used_pages * getpagesize());
  };
  return std::min(left(RLIMIT_AS, pages[0]), left(RLIMIT_DATA, pages[5]));
}

#ifdef SEAWALL_JEMALLOC
/// jemalloc usually keeps the addresses of what is freed, and a cap counts those. It reads its
/// options before any constructor of ours runs.
[[gnu::used, gnu::section(".preinit_array")]] void (*const unmap_under_cap)() = [] {
  if (has_cap()) malloc_conf = HEAP_OPTIONS ",retain:false";
};
#endif

}  // namespace

const bool memory_is_capped = has_cap();

bool fits_under_cap(size_t bytes, Claim claim) {
  thread_local std::array<size_t, 2> credits{};
  size_t& credit = credits[static_cast<size_t>(claim)];
  if (bytes < credit) {
    credit -= bytes;
    return true;
  }
  // The heap rounds a size up by as much as a quarter.
  bytes += bytes / 4;
  const size_t needed = bytes + store_margin / (claim == Claim::store ? 1 : 2);
  // Taken first, or a promise could be kept and forgotten between the measurement and the look.
  const std::lock_guard lock(promises.mutex);
  size_t left = bytes_left();
  if (left < needed) {
    purge_heap();
    left = bytes_left();
  }
  if (promises.holders > (holds_promise ? 1 : 0)) left = std::min(left, promises.left);
  credit = left < needed ? 0 : credit_bytes;
  if (credit > 0 && claim == Claim::store && bytes >= promised_bytes) {
    promises.holders += !std::exchange(holds_promise, true);
    promises.left = std::min(promises.left, left - bytes);
  }
  return credit > 0;
}

void end_claims() {
  if (!std::exchange(holds_promise, false)) return;
  const std::lock_guard lock(promises.mutex);
  if (--promises.holders == 0) promises.left = SIZE_MAX;
}

}  // namespace seawall::wire
