#pragma once

#include <cstdint>
#include <set>
#include <string_view>

#include "backend/types/name_map.h"

namespace seawall::backend {

/// When some of a hash's fields expire, in Unix milliseconds: by name, and in order of time.
class FieldDeadlines : public memory::Counted {
 public:
  static constexpr int64_t none = INT64_MAX;
  /// The latest that Redis takes.
  static constexpr int64_t latest = (int64_t{1} << 46) - 1;
  using Due = std::pair<int64_t, std::string_view>;

  FieldDeadlines() = default;
  FieldDeadlines(const FieldDeadlines& other) : memory::Counted() {
    for (const Due& due : other.by_time_) set(due.second, due.first);
  }

  size_t size() const { return by_name_.size(); }
  size_t memory_usage() const { return sizeof *this + size() * 160; }
  /// Only if there is one.
  const Due& earliest() const { return *by_time_.begin(); }

  int64_t of(std::string_view name) const {
    const int64_t* deadline = find_named(by_name_, name);
    return deadline ? *deadline : none;
  }

  void set(std::string_view name, int64_t deadline) {
    if (const auto old = by_name_.find(name); old != by_name_.end()) {
      by_time_.erase({old->second, old->first});
      by_name_.erase(old);
    }
    if (deadline != none) by_time_.emplace(deadline, by_name_.emplace(name, deadline).first->first);
  }

 private:
  NameMap<int64_t> by_name_;
  std::set<Due, std::less<>, memory::Allocator<Due>> by_time_;
};

}  // namespace seawall::backend
