#include "backend/types/list.h"

#include <algorithm>

#include "backend/store/memory.h"

namespace seawall::backend {
namespace {

using packing::frame_size;
using packing::take_frame;
using packing::take_frame_before;

// With its header, a full chunk is a round size for the allocator. Only a lone element exceeds it.
constexpr size_t full_chunk = 8192 - 32;
// Below this, giving spare room back is not worth a copy.
constexpr size_t small_chunk = 256;

void put_element(char* at, std::string_view element) {
  packing::put_bytes(packing::put_frame(at, element.size()), element);
}

size_t count_equal(const char* at, const char* end, std::string_view element) {
  size_t count = 0;
  while (at != end) count += packing::same(take_frame(at), element);
  return count;
}

}  // namespace

List::~List() {
  while (head_ != nullptr) unlink(head_);
}

List List::clone() const {
  List copy;
  for_each([&](std::string_view element) { copy.push(End::back, element); });
  return copy;
}

size_t List::memory_usage() const {
  size_t bytes = 0;
  size_t elements = 0;
  const Chunk* chunk = head_;
  for (int sampled = 0; sampled < 8 && elements < size_; ++sampled, chunk = chunk->next) {
    bytes += sizeof(Chunk) + chunk->capacity;
    elements += chunk->count;
  }
  return elements == 0 ? 0 : bytes * size_ / elements;
}

void List::push(End end, std::string_view element) {
  const size_t bytes = frame_size(element.size());
  Chunk* chunk = head_ == nullptr ? nullptr : edge(end);
  if (chunk == nullptr || chunk->spare(end) < bytes) chunk = edge_with_room(end, bytes);
  if (end == End::front) chunk->start -= bytes;
  put_element(end == End::front ? chunk->begin() : chunk->end(), element);
  chunk->used += bytes;
  ++chunk->count;
  ++size_;
}

std::string_view List::peek(End end) const {
  const char* at = end == End::front ? head_->begin() : head_->previous->end();
  return end == End::front ? take_frame(at) : take_frame_before(at);
}

void List::pop(End end) {
  const size_t bytes = frame_size(peek(end).size());
  Chunk* chunk = edge(end);
  if (end == End::front) chunk->start += bytes;
  chunk->used -= bytes;
  --chunk->count;
  --size_;
  tidy(chunk);
}

std::string_view List::at(size_t index) const {
  const char* at = locate(index).at;
  return take_frame(at);
}

void List::replace(size_t index, std::string_view element) { splice(locate(index), true, element); }

void List::insert(size_t index, std::string_view element) {
  if (index == 0 || index == size_)
    push(index == 0 ? End::front : End::back, element);
  else
    splice(locate(index), false, element);
}

void List::trim(End end, size_t count) {
  while (count > 0 && edge(end)->count <= count) {
    count -= edge(end)->count;
    size_ -= edge(end)->count;
    unlink(edge(end));
  }
  for (; count > 0; --count) pop(end);
}

size_t List::remove(std::string_view element, End from, size_t limit) {
  size_t removed = 0;
  Chunk* following = head_ == nullptr ? nullptr : edge(from);
  for (size_t unseen = size_; unseen > 0 && removed < limit;) {
    Chunk* chunk = following;
    following = from == End::front ? chunk->next : chunk->previous;
    unseen -= chunk->count;

    // The chunk is compacted forwards, so a search from the back spares its first matches.
    size_t wanted = limit - removed;
    size_t spared = 0;
    if (from == End::back && wanted < chunk->count)
      spared = std::max(count_equal(chunk->begin(), chunk->end(), element), wanted) - wanted;
    const size_t removed_before = removed;
    char* out = chunk->begin();
    const char* kept = out;
    const auto keep_until = [&](const char* stop) {
      if (out != kept) std::memmove(out, kept, stop - kept);
      out += stop - kept;
    };
    for (const char* at = kept; at != chunk->end() && wanted > 0;) {
      const char* frame = at;
      if (!packing::same(take_frame(at), element)) continue;
      if (spared > 0) {
        --spared;
        continue;
      }
      keep_until(frame);
      kept = at;
      --wanted;
      ++removed;
    }
    keep_until(chunk->end());
    chunk->used = out - chunk->begin();
    chunk->count -= removed - removed_before;
    if (removed != removed_before) tidy(chunk);
  }
  size_ -= removed;
  return removed;
}

List::Place List::locate(size_t index) const {
  Chunk* chunk = head_;
  if (index < size_ / 2) {
    for (; index >= chunk->count; chunk = chunk->next) index -= chunk->count;
  } else {
    size_t first = size_;
    while (first > index) {
      chunk = chunk->previous;
      first -= chunk->count;
    }
    index -= first;
  }
  const bool from_front = index <= chunk->count / 2;
  const char* at = from_front ? chunk->begin() : chunk->end();
  if (from_front)
    for (; index > 0; --index) take_frame(at);
  else
    for (; index < chunk->count; ++index) take_frame_before(at);
  return {chunk, at};
}

List::Chunk* List::make_chunk(size_t capacity, End spare_side) {
  auto* chunk = static_cast<Chunk*>(memory::allocate(sizeof(Chunk) + capacity));
  const auto room =
      static_cast<uint32_t>(std::min<size_t>(memory::size_of(chunk) - sizeof(Chunk), UINT32_MAX));
  *chunk = {chunk, chunk, room, spare_side == End::front ? room : 0, 0, 0};
  return chunk;
}

void List::link(Chunk* chunk, Chunk* after) {
  chunk->previous = after;
  chunk->next = after->next;
  after->next->previous = chunk;
  after->next = chunk;
}

void List::unlink(Chunk* chunk) {
  chunk->previous->next = chunk->next;
  chunk->next->previous = chunk->previous;
  if (chunk == head_) head_ = chunk->next == chunk ? nullptr : chunk->next;
  memory::release(chunk);
}

// Moves a chunk's elements to a new one that takes its place.
List::Chunk* List::refit(Chunk* chunk, size_t capacity, End spare_side) {
  Chunk* fresh = make_chunk(capacity, spare_side);
  if (spare_side == End::front) fresh->start -= chunk->used;
  fresh->used = chunk->used;
  fresh->count = chunk->count;
  std::memcpy(fresh->begin(), chunk->begin(), chunk->used);
  link(fresh, chunk);
  unlink(chunk);
  return fresh;
}

List::Chunk* List::edge_with_room(End end, size_t bytes) {
  if (head_ == nullptr) return head_ = make_chunk(bytes, end);
  Chunk* chunk = edge(end);
  const size_t needed = chunk->used + bytes;
  if (needed + needed / 8 <= chunk->capacity) {
    // A quarter stays on the far side, lest pushes at alternate ends slide it back and forth.
    const size_t far = (chunk->capacity - needed) / 4;
    const size_t start = end == End::back ? far : chunk->capacity - chunk->used - far;
    std::memmove(chunk->room() + start, chunk->begin(), chunk->used);
    chunk->start = start;
    return chunk;
  }
  if (needed <= full_chunk && chunk->capacity < full_chunk)
    return refit(chunk, std::min(full_chunk, needed + needed / 4), end);

  if (chunk->used < chunk->capacity - chunk->capacity / 8) refit(chunk, chunk->used, end);
  // A list of several chunks can afford a whole one in advance.
  const bool long_list = head_->next != head_->previous;
  chunk = make_chunk(long_list && bytes < full_chunk / 8 ? full_chunk : bytes, end);
  link(chunk, head_->previous);
  if (end == End::front) head_ = chunk;
  return chunk;
}

// Gives back the room that removals left in a chunk.
void List::tidy(Chunk* chunk) {
  if (chunk->count == 0)
    unlink(chunk);
  else if (chunk->capacity > small_chunk && chunk->used < chunk->capacity / 4)
    refit(chunk, chunk->used * 2, End::back);
}

void List::splice(Place place, bool replacing, std::string_view element) {
  Chunk* chunk = place.chunk;
  const char* rest = place.at;
  if (replacing) take_frame(rest);
  const size_t offset = place.at - chunk->begin();
  const size_t removed = rest - place.at;
  const size_t added = frame_size(element.size());
  if (added > removed + chunk->spare(End::back))
    chunk = refit(chunk, chunk->used + added - removed, End::back);
  char* at = chunk->begin() + offset;
  if (added != removed) std::memmove(at + added, at + removed, chunk->used - offset - removed);
  put_element(at, element);
  chunk->used = chunk->used + added - removed;
  chunk->count += !replacing;
  size_ += !replacing;
  split(chunk);
}

// Halves an overfull chunk until every piece is small enough or holds one element.
void List::split(Chunk* chunk) {
  if (chunk->used <= full_chunk || chunk->count == 1) return tidy(chunk);
  const uint32_t kept = chunk->count / 2;
  const char* middle = chunk->begin();
  for (uint32_t i = 0; i < kept; ++i) take_frame(middle);
  const size_t moved = chunk->end() - middle;
  Chunk* right = make_chunk(moved, End::back);
  std::memcpy(right->begin(), middle, moved);
  right->used = moved;
  right->count = chunk->count - kept;
  chunk->used -= moved;
  chunk->count = kept;
  link(right, chunk);
  split(refit(chunk, chunk->used, End::back));
  split(right);
}

}  // namespace seawall::backend
