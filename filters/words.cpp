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
  if (huge) madvise(block, bytes(), MADV_HUGEPAGE);
  words_.reset(static_cast<uint64_t*>(std::memset(block, 0, bytes())));
}

Words::Words(const Words& other) : Words(other.count_) {
  if (empty()) throw std::bad_alloc();
  for (size_t i = 0; i < count_; ++i) store(i, other.load(i));
}

}  // namespace seawall::filters
