#include "wire/headroom.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "wire/process.h"

#ifdef SEAWALL_JEMALLOC
#include <jemalloc/jemalloc.h>

// Without the background thread, an idle server would never give freed pages back.
#define HEAP_OPTIONS "background_thread:true,dirty_decay_ms:2000,muzzy_decay_ms:0"
const char* malloc_conf = HEAP_OPTIONS;
#endif

namespace seawall::wire {
namespace {

constexpr size_t store_margin = size_t{64} << 20;
/// A thread is granted this much in small claims before it measures again.
constexpr size_t credit_bytes = size_t{256} << 10;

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
  const size_t needed = bytes + bytes / 4 + store_margin / (claim == Claim::store ? 1 : 2);
  if (bytes_left() < needed) purge_heap();
  credit = bytes_left() < needed ? 0 : credit_bytes;
  return credit > 0;
}

}  // namespace seawall::wire
