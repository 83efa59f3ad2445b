#pragma once

#include <optional>
#include <string_view>

#include "backend/types/field_deadlines.h"
#include "backend/types/record_table.h"

namespace seawall::backend {

/// Both lengths come first, so a search steps from one record to the next with one load's delay.
struct HashField {
  std::string_view name;
  std::string_view value;

  std::string_view key() const { return name; }
  size_t bytes() const { return packing::string_size(name) + packing::string_size(value); }

  void put(char* at) const {
    at = packing::put_varint(packing::put_varint(at, name.size()), value.size());
    packing::put_bytes(packing::put_bytes(at, name), value);
  }

  static HashField take(const char*& at) {
    const size_t name_size = packing::take_varint(at);
    const size_t value_size = packing::take_varint(at);
    return {packing::take_bytes(at, name_size), packing::take_bytes(at, value_size)};
  }
};

/// Fields and their values, in insertion order while packed. Views last until the next change.
class Hash : public Records<HashField> {
 public:
  Hash clone() const;
  std::string_view encoding() const { return packed() ? "listpack" : "hashtable"; }

  std::optional<std::string_view> get(std::string_view name) const;
  /// These two say whether the field is new. `set` takes its deadline away, and `update` does not.
  bool set(std::string_view name, std::string_view value, const PackLimits& limits) {
    if (deadlines_) set_deadline(name, FieldDeadlines::none);
    return update(name, value, limits);
  }
  bool update(std::string_view name, std::string_view value, const PackLimits& limits);
  bool erase(std::string_view name);
  size_t memory_usage() const {
    return Records::memory_usage() + (deadlines_ ? deadlines_->memory_usage() : 0);
  }

  /// A hash only keeps the deadlines. Whoever looks at it first removes the fields that are due.
  int64_t deadline(std::string_view name) const {
    return deadlines_ ? deadlines_->of(name) : FieldDeadlines::none;
  }
  void set_deadline(std::string_view name, int64_t deadline);
  bool has_deadlines() const { return deadlines_ != nullptr; }
  int64_t earliest_deadline() const {
    return deadlines_ ? deadlines_->earliest().first : FieldDeadlines::none;
  }
  std::string_view earliest_field() const { return deadlines_->earliest().second; }

 private:
  /// Null unless a field has one.
  std::unique_ptr<FieldDeadlines> deadlines_;
};

}  // namespace seawall::backend
