#pragma once

#include <string>
#include <string_view>

namespace seawall::proxy {

/// A rule's `match`: a Redis glob whose `*`, if it has exactly one, is the id.
class KeyPattern {
 public:
  /// A key that ends with `except_suffix` never matches.
  explicit KeyPattern(std::string glob = "*", std::string_view except_suffix = {});

  const std::string& text() const { return glob_; }
  /// The bytes that every matching key starts with.
  const std::string& prefix() const { return prefix_; }
  /// Whether every key that starts with `prefix` matches.
  bool is_prefix_only() const { return spells_keys() && suffix_.empty() && except_suffix_.empty(); }
  bool matches(std::string_view key) const;

  bool has_id() const { return stars_ == 1; }
  /// `key` must match, and the pattern must have an id.
  std::string_view id_of(std::string_view key) const {
    return key.substr(before_id_, key.size() - before_id_ - after_id_);
  }

  /// Whether an id stands for one key only: there is no `?` or `[...]` beside it.
  bool spells_keys() const { return has_id() && !has_choices_; }
  std::string key_of(std::string_view id) const { return prefix_ + std::string(id) + suffix_; }

  bool operator==(const KeyPattern&) const = default;

 private:
  std::string glob_;
  std::string prefix_;
  std::string suffix_;
  std::string except_suffix_;
  size_t stars_ = 0;
  size_t before_id_ = 0;
  size_t after_id_ = 0;
  bool has_choices_ = false;
};

}  // namespace seawall::proxy
