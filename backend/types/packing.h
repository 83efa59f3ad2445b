#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

/// The byte layouts that packed collections are built from. They live in memory only, so readers
/// trust them. Each `put` returns the end of what it wrote; each `take` advances its pointer.
namespace seawall::backend::packing {

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
char* store(char* at, T value) {
  std::memcpy(at, &value, sizeof value);
  return at + sizeof value;
}

inline size_t varint_size(uint64_t value) {
  return value < 0x80 ? 1 : (std::bit_width(value) + 6) / 7;
}

/// Seven bits a byte, low bits first. A `step` of -1 writes towards lower addresses.
inline char* put_varint(char* at, uint64_t value, int step = 1) {
  for (; value >= 0x80; value >>= 7, at += step) *at = static_cast<char>(value | 0x80);
  *at = static_cast<char>(value);
  return at + step;
}

inline uint64_t take_varint(const char*& at, int step = 1) {
  uint64_t value = static_cast<uint8_t>(*at);
  at += step;
  if (value < 0x80) [[likely]]
    return value;
  value &= 0x7f;
  for (int shift = 7;; shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(*at);
    at += step;
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

inline char* put_bytes(char* at, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(at, bytes.data(), bytes.size());
  return at + bytes.size();
}

inline std::string_view take_bytes(const char*& at, size_t size) {
  at += size;
  return {at - size, size};
}

// A string: its length, then its bytes.

inline size_t string_size(std::string_view text) { return varint_size(text.size()) + text.size(); }

inline char* put_string(char* at, std::string_view text) {
  return put_bytes(put_varint(at, text.size()), text);
}

inline std::string_view take_string(const char*& at) {
  const size_t size = take_varint(at);
  return take_bytes(at, size);
}

// A frame: a string with its length repeated behind it, so that it can be read from either side.

inline size_t frame_size(size_t payload) { return 2 * varint_size(payload) + payload; }

/// Writes both lengths and returns where the payload belongs.
inline char* put_frame(char* at, size_t payload) {
  put_varint(at + frame_size(payload) - 1, payload, -1);
  return put_varint(at, payload);
}

inline std::string_view take_frame(const char*& at) {
  const std::string_view payload = take_string(at);
  at += varint_size(payload.size());
  return payload;
}

/// Reads the frame that ends at `at`, and moves `at` to its start.
inline std::string_view take_frame_before(const char*& at) {
  const char* last = at - 1;
  const size_t size = take_varint(last, -1);
  at -= frame_size(size);
  return {last + 1 - size, size};
}

/// Equality for linear searches. Names in one collection tend to share a prefix, so the last byte
/// rules most of them out without a call.
inline bool same(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a.back() == b.back() && a == b));
}

}  // namespace seawall::backend::packing
