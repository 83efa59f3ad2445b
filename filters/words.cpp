#include "filters/words.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace seawall::filters {
namespace {

constexpr size_t huge_page_bytes = size_t{2} << 20;

}  // namespace

Words::Words(size_t count) : count_(count) {
  // Look-ups land anywhere, so on small pages each would also miss the TLB.
  const bool huge = bytes() >= huge_page_bytes;
  void* block = nullptr;
  if (posix_memalign(&block, huge ? huge_page_bytes : line_bytes, bytes()) != 0) return;
  words_.reset(static_cast<uint64_t*>(block));
  if (huge) madvise(block, bytes(), MADV_HUGEPAGE);
  // Pages that are given back read as zeros, and cost nothing until they are written.
  size_t blank = bytes() - bytes() % huge_page_bytes;
  if (huge && madvise(block, blank, MADV_DONTNEED) != 0) blank = 0;
  std::memset(static_cast<char*>(block) + blank, 0, bytes() - blank);
}

Words::Words(const Words& other) : Words(other.count_) {
  if (empty()) throw std::bad_alloc();
  for (size_t i = 0; i < count_; ++i) {
    if (const uint64_t word = other.load(i)) store(i, word);
  }
}

}  // namespace seawall::filters
