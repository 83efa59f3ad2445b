#include "backend/store/memory.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include "backend/store/zero_pages.h"

namespace seawall::backend::memory {
namespace {

// How far a thread's tally may drift before it touches the line that all threads share.
thread_local int64_t max_drift = 16 * 1024;

alignas(64) std::atomic<int64_t> published{0};
thread_local int64_t drift = 0;

void* counted(void* block, size_t bytes) {
  if (block == nullptr) [[unlikely]] {
    // A half-applied command cannot be undone, so going on would serve wrong data.
    std::fprintf(stderr, "out of memory allocating %zu bytes\n", bytes);
    std::abort();
  }
  adjust(static_cast<int64_t>(malloc_usable_size(block)));
  return block;
}

}  // namespace

void* allocate(size_t bytes) { return counted(std::malloc(bytes), bytes); }

void* allocate_lines(size_t bytes) { return counted(std::aligned_alloc(64, bytes), bytes); }

void* reallocate(void* block, size_t bytes) {
  if (bytes >= 4 * fresh_block_bytes && block) [[unlikely]] {
    auto* moved = static_cast<char*>(allocate(bytes));
    move_sparsely({static_cast<char*>(block), std::min(size_of(block), bytes)}, moved);
    release(block);
    return moved;
  }
  drift -= static_cast<int64_t>(size_of(block));
  return counted(std::realloc(block, std::max<size_t>(bytes, 1)), bytes);
}

void release(void* block) {
  adjust(-static_cast<int64_t>(size_of(block)));
  std::free(block);
}

size_t size_of(const void* block) { return malloc_usable_size(const_cast<void*>(block)); }

void adjust(int64_t bytes) {
  drift += bytes;
  if (std::abs(drift) > max_drift) [[unlikely]]
    publish();
}

size_t used() { return std::max<int64_t>(0, published.load(std::memory_order_relaxed) + drift); }

void publish_only_when_asked() { max_drift = INT64_MAX; }

void publish() {
  published.fetch_add(drift, std::memory_order_relaxed);
  drift = 0;
}

}  // namespace seawall::backend::memory
