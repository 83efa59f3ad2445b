#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "backend/persistence/rdb_io.h"
#include "wire/numbers.h"
#include "wire/result.h"

/// The containers that Redis has used for small collections over the years, and that it copies
/// into RDB strings as they are.
namespace seawall::backend::rdb {

/// A container's contents as text: views of its bytes, or of `numbers`.
struct Elements {
  /// Asked for each element, if there is one.
  const Allowance* allowance = nullptr;
  std::vector<std::string_view> items;
  std::deque<wire::NumberText> numbers;

  void add_number(int64_t value) { items.push_back(numbers.emplace_back(value)); }
};

/// Each appends to `elements`, and fails unless `bytes` are exactly one sound container.
using Unpack = Status (*)(std::string_view bytes, Elements& elements);
Status unpack_listpack(std::string_view bytes, Elements& elements);
Status unpack_ziplist(std::string_view bytes, Elements& elements);
Status unpack_zipmap(std::string_view bytes, Elements& elements);
Status unpack_intset(std::string_view bytes, Elements& elements);

class ListpackBuilder {
 public:
  void add(std::string_view text);
  void add_number(int64_t value);
  std::string finish() const;

 private:
  void close_entry(size_t start);

  std::string entries_;
  size_t count_ = 0;
};

}  // namespace seawall::backend::rdb
