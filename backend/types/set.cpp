#include "backend/types/set.h"

#include <utility>

namespace seawall::backend {
namespace {

using packing::load;

// Redis 7.0 has no setting for this; past it, a look-up in a table is faster than a scan.
constexpr PackLimits string_limits{.entries = 32, .bytes_each = 64};

template <class Integer>
size_t count_below(const char* integers, size_t count, int64_t value) {
  size_t low = 0;
  for (; count > 1; count -= count / 2) {
    const size_t middle = low + count / 2;
    low = load<Integer>(integers + middle * sizeof(Integer)) < value ? middle : low;
  }
  return low + (count == 1 && load<Integer>(integers + low * sizeof(Integer)) < value);
}

}  // namespace

Set Set::clone() const {
  Set copy;
  copy_to(copy);
  return copy;
}

bool Set::contains(std::string_view name) const {
  return of_integers() ? integer_index(name).has_value() : locate(name) != nullptr;
}

bool Set::add(std::string_view name, size_t max_integers) {
  if (!of_integers()) return add_string(name);
  if (const auto value = wire::parse_integer(name)) {
    const size_t index = integers_below(*value);
    if (index < size() && integer_at(index) == *value) return false;
    if (size() < max_integers && body_.can_add(sizeof *value)) {
      insert_integer(index, *value);
      return true;
    }
  }
  const Set integers = std::exchange(*this, Set());
  body_.set_layout(strings);
  integers.for_each([&](SetMember member) { add_string(member.name); });
  return add_string(name);
}

bool Set::erase(std::string_view name) {
  if (!of_integers()) return erase_record(name);
  const auto index = integer_index(name);
  if (index) body_.splice(body_.begin() + *index * integer_width(), integer_width(), 0, -1);
  return index.has_value();
}

bool Set::add_string(std::string_view name) {
  const SetMember member{name};
  if (packed()) {
    if (packed_find(name) != nullptr) return false;
    if (can_pack(member, string_limits)) {
      packed_insert(body_.end(), member);
      return true;
    }
    body_.promote(to_large());
  }
  return body_.large().assign(member);
}

int64_t Set::integer_at(size_t index) const {
  const char* at = body_.begin() + index * integer_width();
  switch (body_.layout()) {
    case int16: return load<int16_t>(at);
    case int32: return load<int32_t>(at);
    default: return load<int64_t>(at);
  }
}

size_t Set::integers_below(int64_t value) const {
  switch (body_.layout()) {
    case int16: return count_below<int16_t>(body_.begin(), size(), value);
    case int32: return count_below<int32_t>(body_.begin(), size(), value);
    default: return count_below<int64_t>(body_.begin(), size(), value);
  }
}

std::optional<size_t> Set::integer_index(std::string_view name) const {
  const auto value = wire::parse_integer(name);
  if (!value) return std::nullopt;
  const size_t index = integers_below(*value);
  if (index == size() || integer_at(index) != *value) return std::nullopt;
  return index;
}

void Set::insert_integer(size_t index, int64_t value) {
  const Layout needed = std::in_range<int16_t>(value)   ? int16
                        : std::in_range<int32_t>(value) ? int32
                                                        : int64;
  if (needed > body_.layout()) {
    const Set narrow = std::exchange(*this, Set());
    body_.set_layout(needed);
    for (size_t i = 0; i < narrow.size(); ++i) insert_integer(i, narrow.integer_at(i));
  }
  static_assert(std::endian::native == std::endian::little);
  const size_t width = integer_width();
  std::memcpy(body_.splice(body_.begin() + index * width, 0, width, 1), &value, width);
}

}  // namespace seawall::backend
