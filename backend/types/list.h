#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "backend/types/packing.h"

namespace seawall::backend {

enum class End : uint8_t { front, back };

/// A sequence of strings in a ring of packed chunks. A chunk keeps spare room on both sides, so
/// pushes and pops at either end move no other element. Views of elements last until the next
/// change, and so must not be passed back into one.
class List {
 public:
  List() = default;
  List(List&& other) noexcept
      : head_(std::exchange(other.head_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  List& operator=(List&& other) noexcept {
    std::swap(head_, other.head_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~List();

  size_t size() const { return size_; }
  List clone() const;
  std::string_view encoding() const { return "quicklist"; }
  size_t memory_usage() const;

  void push(End end, std::string_view element);
  std::string_view peek(End end) const;
  void pop(End end);

  std::string_view at(size_t index) const;
  void replace(size_t index, std::string_view element);
  /// Gives `element` the position `index`, which may be `size()`.
  void insert(size_t index, std::string_view element);
  /// Drops `count` elements, at most all, from one end.
  void trim(End end, size_t count);
  /// Removes the `limit` elements equal to `element` that are nearest to `from`; says how many.
  size_t remove(std::string_view element, End from, size_t limit);

  /// Calls `visit(element)` from `index` on, for as long as it returns true.
  template <class Visit>
  void walk(size_t index, bool reverse, Visit visit) const {
    if (index >= size_) return;
    auto [chunk, at] = locate(index);
    if (reverse) {
      packing::take_frame(at);
      for (;; chunk = chunk->previous, at = chunk->end()) {
        while (at != chunk->begin())
          if (!visit(packing::take_frame_before(at))) return;
        if (chunk == head_) return;
      }
    }
    for (;; chunk = chunk->next, at = chunk->begin()) {
      while (at != chunk->end())
        if (!visit(packing::take_frame(at))) return;
      if (chunk->next == head_) return;
    }
  }

  template <class Visit>
  void for_each(Visit visit) const {
    walk(0, false, [&](std::string_view element) {
      visit(element);
      return true;
    });
  }

 private:
  /// Followed by `capacity` bytes, of which `used` from `start` on hold `count` frames.
  struct Chunk {
    Chunk* previous;
    Chunk* next;
    uint32_t capacity;
    uint32_t start;
    uint32_t used;
    uint32_t count;

    char* room() { return reinterpret_cast<char*>(this + 1); }
    char* begin() { return room() + start; }
    char* end() { return begin() + used; }
    size_t spare(End side) const { return side == End::front ? start : capacity - start - used; }
  };

  struct Place {
    Chunk* chunk;
    const char* at;
  };

  Chunk* edge(End end) const { return end == End::front ? head_ : head_->previous; }
  Place locate(size_t index) const;

  static Chunk* make_chunk(size_t capacity, End spare_side);
  void link(Chunk* chunk, Chunk* after);
  void unlink(Chunk* chunk);
  Chunk* refit(Chunk* chunk, size_t capacity, End spare_side);
  Chunk* edge_with_room(End end, size_t bytes);
  void tidy(Chunk* chunk);
  void splice(Place place, bool replacing, std::string_view element);
  void split(Chunk* chunk);

  Chunk* head_ = nullptr;
  size_t size_ = 0;
};

}  // namespace seawall::backend
