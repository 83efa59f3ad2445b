#include "backend/store/zero_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace seawall::backend {

void fill_with_zeros(std::span<char> bytes) {
  const size_t page = getpagesize();
  void* pages = bytes.data();
  size_t size = bytes.size();
  if (size >= fresh_block_bytes && std::align(page, page, pages, size)) {
    size -= size % page;
    // It fails for memory that is locked.
    if (madvise(pages, size, MADV_DONTNEED) == 0) {
      std::fill(bytes.data(), static_cast<char*>(pages), '\0');
      bytes = {static_cast<char*>(pages) + size, bytes.data() + bytes.size()};
    }
  }
  std::fill(bytes.begin(), bytes.end(), '\0');
}

void copy_onto_zeros(std::string_view source, char* target) {
  constexpr size_t piece_bytes = 16 << 10;
  for (size_t at = 0; at < source.size(); at += piece_bytes) {
    const std::string_view piece = source.substr(at, piece_bytes);
    const bool is_blank = piece[0] == 0 && piece.starts_with(piece.substr(1));
    if (!is_blank) std::memcpy(target + at, piece.data(), piece.size());
  }
}

void copy_sparsely(std::string_view source, char* target) {
  if (source.size() < fresh_block_bytes) {
    std::copy(source.begin(), source.end(), target);
    return;
  }
  fill_with_zeros({target, source.size()});
  copy_onto_zeros(source, target);
}

void move_sparsely(std::span<char> source, char* target) {
  for (size_t at = 0; at < source.size(); at += fresh_block_bytes) {
    const auto piece = source.subspan(at, std::min(fresh_block_bytes, source.size() - at));
    copy_sparsely({piece.data(), piece.size()}, target + at);
    if (piece.size() == fresh_block_bytes) fill_with_zeros(piece);
  }
}

}  // namespace seawall::backend
