#include "wire/buffer.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "wire/headroom.h"

namespace seawall::wire {

Buffer::~Buffer() { std::free(data_); }

void Buffer::insert(size_t offset, std::string_view bytes) {
  prepare(bytes.size());
  std::memmove(data_ + offset + bytes.size(), data_ + offset, size_ - offset);
  std::memcpy(data_ + offset, bytes.data(), bytes.size());
  commit(bytes.size());
}

void Buffer::drop_front(size_t bytes) {
  size_ -= bytes;
  if (size_ > 0 && bytes > 0) std::memmove(data_, data_ + bytes, size_);
}

void Buffer::set_capacity(size_t capacity) {
  capacity = std::max({capacity, size_, size_t{1}});
  constexpr size_t large = size_t{8} << 20;
  if (capacity > std::max(capacity_, large) && !has_headroom(capacity, Claim::buffer))
    throw std::bad_alloc();
  void* block = std::realloc(data_, capacity);
  if (block == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(block);
  capacity_ = capacity;
}

void Buffer::grow(size_t bytes) {
  constexpr size_t smallest = 256;
  set_capacity(std::max({size_ + bytes, 2 * capacity_, smallest}));
}

}  // namespace seawall::wire
