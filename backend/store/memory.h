#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

/// The allocator of everything that `maxmemory` counts. It counts blocks at the size that the
/// system's allocator really gave, in a tally of the calling thread.
namespace seawall::backend::memory {

void* allocate(size_t bytes);
/// Aligned to a cache line.
void* allocate_lines(size_t bytes);
void* reallocate(void* block, size_t bytes);
void release(void* block);
/// The bytes that `block` really has; its owner may use them all.
size_t size_of(const void* block);

/// Counts memory that was allocated (or, if negative, freed) by other means.
void adjust(int64_t bytes);
/// Bytes in use: exact for this thread, and within a few kilobytes for each other one.
size_t used();
/// Makes this thread's tally visible to the others.
void publish();
void publish_only_when_asked();

/// A base for classes whose `new` and `delete` are counted.
struct Counted {
  static void* operator new(size_t bytes) { return allocate(bytes); }
  static void operator delete(void* block) { release(block); }
};

/// Counts a standard or Boost container.
template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>& /*other*/) {}

  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer
  T* allocate(size_t count) { return static_cast<T*>(memory::allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t /*count*/) { release(block); }
  friend bool operator==(const Allocator&, const Allocator&) { return true; }
};

template <class T>
using Vector = std::vector<T, Allocator<T>>;
using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;

}  // namespace seawall::backend::memory
