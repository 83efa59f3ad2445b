#include "wire/process.h"

#include <fmt/core.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>

#ifdef SEAWALL_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

namespace seawall::wire {
namespace {

std::atomic<bool> shutdown_requested = false;

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

/// From Linux 6.12 on, a thread with short turns gets its core as soon as it wakes, and no more of
/// it in sum. So a request does not wait out the turn of a thread that builds a filter.
void ask_for_short_turns() {
  // The C library has no call for this, and the kernel's header clashes with its own.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t turn_nanoseconds, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.flags = SCHED_FLAG_RESET_ON_FORK;
  attributes.turn_nanoseconds = 300'000;
  if (attributes.policy == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

#ifdef SEAWALL_JEMALLOC
/// jemalloc maps ever larger regions as a heap grows. Asking for huge pages only in the larger ones
/// saves a big store its TLB misses, and spares a small one the memory that they round up.
void use_huge_pages_when_large() {
  constexpr size_t large_region = size_t{6} << 20;
  unsigned arena = 0;
  size_t size = sizeof arena;
  mallctl("thread.arena", &arena, &size, nullptr, 0);
  const std::string setting = fmt::format("arena.{}.extent_hooks", arena);
  static const extent_hooks_t* const usual = [&] {
    extent_hooks_t* hooks = nullptr;
    size_t pointer_size = sizeof(void*);
    mallctl(setting.c_str(), static_cast<void*>(&hooks), &pointer_size, nullptr, 0);
    return hooks;
  }();
  static extent_hooks_t advising = [] {
    extent_hooks_t hooks = *usual;
    hooks.alloc = [](extent_hooks_t* self, void* wanted, size_t bytes, size_t alignment, bool* zero,
                     bool* commit, unsigned owner) {
      void* region = usual->alloc(self, wanted, bytes, alignment, zero, commit, owner);
      if (region && bytes >= large_region) madvise(region, bytes, MADV_HUGEPAGE);
      return region;
    };
    return hooks;
  }();
  extent_hooks_t* hooks = &advising;
  mallctl(setting.c_str(), nullptr, nullptr, static_cast<void*>(&hooks), sizeof(void*));
}
#endif

}  // namespace

void prepare_process() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const sigset_t signals = awaited_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  raise_descriptor_limit();
}

void raise_descriptor_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

int wait_for_signal() {
  const sigset_t signals = awaited_signals();
  int signal = 0;
  sigwait(&signals, &signal);
  return signal;
}

void request_shutdown() {
  shutdown_requested = true;
  kill(getpid(), SIGTERM);
}

bool take_shutdown_request() { return shutdown_requested.exchange(false); }

void prepare_loop_thread(size_t index) {
  pthread_setname_np(pthread_self(), fmt::format("loop-{}", index).c_str());
  ask_for_short_turns();
#ifdef SEAWALL_JEMALLOC
  use_huge_pages_when_large();
#endif
}

size_t resident_bytes() {
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize();
}

void purge_heap() {
#ifdef SEAWALL_JEMALLOC
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
#endif
}

std::string describe_heap() {
  std::string report;
#ifdef SEAWALL_JEMALLOC
  malloc_stats_print([](void* all, const char* part) { *static_cast<std::string*>(all) += part; },
                     &report, nullptr);
#endif
  return report;
}

}  // namespace seawall::wire
