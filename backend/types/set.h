#pragma once

#include <string_view>

#include "backend/types/record_table.h"
#include "wire/numbers.h"

namespace seawall::backend {

struct SetMember {
  std::string_view name;

  std::string_view key() const { return name; }
  size_t bytes() const { return packing::string_size(name); }
  void put(char* at) const { packing::put_string(at, name); }
  static SetMember take(const char*& at) { return {packing::take_string(at)}; }
};

/// Distinct strings. A small set of integers is a sorted array of 2, 4 or 8 bytes each; any other
/// small set is packed. A visitor's view lasts for its call while the set is `packed()`, and until
/// the next change otherwise.
class Set : private Records<SetMember> {
 public:
  using Records::memory_usage;
  using Records::packed;
  using Records::size;

  Set clone() const;
  std::string_view encoding() const { return of_integers() ? "intset" : "hashtable"; }
  bool of_integers() const { return packed() && body_.layout() != strings; }

  bool contains(std::string_view name) const;
  /// Says whether the member is new. `max_integers` bounds the sorted array.
  bool add(std::string_view name, size_t max_integers);
  bool erase(std::string_view name);

  template <class Visit>
  uint32_t scan(uint32_t cursor, Visit&& visit) const {
    if (!of_integers()) return Records::scan(cursor, visit);
    for (size_t i = 0; i < size(); ++i) visit(SetMember{wire::NumberText(integer_at(i))});
    return 0;
  }

  template <class Visit>
  void for_each(Visit&& visit) const {
    of_integers() ? void(scan(0, visit)) : Records::for_each(visit);
  }

  template <class Visit>
  void pick(Visit&& visit) const {
    if (!of_integers()) return Records::pick(visit);
    visit(SetMember{wire::NumberText(integer_at(random_below(size())))});
  }

 private:
  enum Layout : uint8_t { int16, int32, int64, strings };

  size_t integer_width() const { return size_t{2} << body_.layout(); }
  int64_t integer_at(size_t index) const;
  size_t integers_below(int64_t value) const;
  std::optional<size_t> integer_index(std::string_view name) const;
  void insert_integer(size_t index, int64_t value);
  bool add_string(std::string_view name);
};

}  // namespace seawall::backend
