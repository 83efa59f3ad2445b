#pragma once

#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "backend/store/value_types.h"
#include "backend/types/long_string.h"

namespace seawall::backend {

/// Unix time in milliseconds.
using Deadline = int64_t;
inline constexpr Deadline never = INT64_MAX;

/// A key with all that belongs to it, in one allocation:
///
///     header (8 bytes) | deadline (8, optional) | key | short string, or padding and an object
///
/// An entry with an object always has room for a deadline, so that it never has to move.
class alignas(8) Entry {
 public:
  static constexpr int usage_bits = 28;
  static constexpr size_t max_short_string = 8 * 1024;

  /// The string's `size` bytes are left for the caller to fill.
  static Entry* make_string(std::string_view key, size_t size, Deadline deadline);
  template <class T>
  static Entry* make(std::string_view key, T value) {
    static_assert(alignof(T) <= alignof(Entry));
    Entry* entry = allocate_object(key, type_of<T>, sizeof(T));
    new (entry->object()) T(std::move(value));
    return entry;
  }
  static void destroy(Entry* entry);

  /// A new entry with this one's deadline and usage, and a copy of its value.
  Entry* copy_as(std::string_view key) const;
  /// The same, but it takes the value; this entry is then only fit to be destroyed.
  Entry* move_as(std::string_view key);
  /// Gives a string a new size and deadline, keeping the bytes that fit. Returns the entry that
  /// now holds it; if that is another, this one is gone.
  Entry* reshape_string(size_t size, Deadline deadline);

  Type type() const { return static_cast<Type>(type_); }
  bool is_string() const { return type() <= Type::long_string; }
  /// As TYPE and OBJECT ENCODING name them.
  std::string_view type_name() const;
  std::string_view encoding() const;
  size_t memory_usage() const;
  /// Whether destroying it would take long enough to be noticed.
  bool is_heavy() const;

  std::string_view key() const {
    return {key_start(), type() == Type::string ? sizes_ & 0xffff : sizes_};
  }

  Deadline deadline() const { return has_deadline_ ? *deadline_slot() : never; }
  /// When the first of its fields expires, if it is a hash.
  Deadline field_deadline() const { return type() == Type::hash ? hash_deadline() : never; }
  void set_deadline(Deadline deadline) { *deadline_slot() = deadline; }

  /// When and how often it was used; see usage.h.
  uint32_t usage() const { return usage_; }
  void set_usage(uint32_t usage) { usage_ = usage; }

  /// To change them; views of a long string may not outlast this.
  std::span<char> bytes() {
    if (type() == Type::string) return {key_start() + (sizes_ & 0xffff), sizes_ >> 16};
    return {as<LongString>().edit(), as<LongString>().size()};
  }
  std::string_view string() const {
    if (type() == Type::string) return {key_start() + (sizes_ & 0xffff), sizes_ >> 16};
    return as<LongString>().view();
  }

  /// An object's first word, which in a collection points to its members. Only for prefetching.
  const void* body_hint() const {
    const void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), object(), sizeof pointer);
    return pointer;
  }

  template <class T>
  bool is() const {
    return type() == type_of<T>;
  }
  template <class T>
  T& as() {
    return *std::launder(static_cast<T*>(object()));
  }
  template <class T>
  const T& as() const {
    return *std::launder(static_cast<const T*>(object()));
  }

 private:
  Entry(Type type, bool has_deadline, uint32_t sizes)
      : type_(static_cast<uint32_t>(type)), has_deadline_(has_deadline), usage_(0), sizes_(sizes) {}

  static Entry* allocate_object(std::string_view key, Type type, size_t object_size);
  static size_t padded(size_t bytes) { return (bytes + 7) & ~size_t{7}; }

  char* body() const { return reinterpret_cast<char*>(const_cast<Entry*>(this) + 1); }
  Deadline* deadline_slot() const { return reinterpret_cast<Deadline*>(body()); }
  char* key_start() const { return body() + has_deadline_ * sizeof(Deadline); }
  void* object() const { return body() + sizeof(Deadline) + padded(sizes_); }
  Deadline hash_deadline() const;
  Entry* with_my_metadata(Entry* other) const;

  uint32_t type_ : 3;
  uint32_t has_deadline_ : 1;
  uint32_t usage_ : usage_bits;
  /// The key's size; for a short string, that in the low half and the string's in the high half.
  uint32_t sizes_;
};

static_assert(sizeof(Entry) == 8);

}  // namespace seawall::backend
