#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/config/config.h"

namespace seawall::proxy {

/// Finds the first rule that takes a key. The rules' literal prefixes form a radix tree, so a key
/// is compared once with what they have in common, and only rules whose prefix it has are tried.
class RuleIndex {
 public:
  static constexpr size_t none = SIZE_MAX;

  /// `rules` must outlive the index.
  explicit RuleIndex(const std::vector<RuleConfig>& rules);

  /// The rule's position, or `none`.
  size_t find(int db, std::string_view key) const {
    for (const Candidate& rule : candidates_for(key)) {
      if (rule.db == db && (!rule.pattern || rule.pattern->matches(key))) return rule.position;
    }
    return none;
  }

 private:
  struct Candidate {
    int db;
    uint32_t position;
    /// Null if the prefix says it all.
    const KeyPattern* pattern;
  };
  using Candidates = std::vector<Candidate>;

  struct Node {
    std::string label;
    /// The rules whose prefix ends here or above, in the order of the file.
    Candidates candidates;
    /// For each byte from `first_byte` on: one more than the child's position, or 0.
    std::vector<uint16_t> child_by_byte;
    uint8_t first_byte = 0;
    std::vector<Node> children;

    const Node* child(char byte) const {
      const size_t slot = static_cast<uint8_t>(byte - first_byte);
      if (slot >= child_by_byte.size() || child_by_byte[slot] == 0) return nullptr;
      return &children[child_by_byte[slot] - 1];
    }
  };

  const Candidates& candidates_for(std::string_view key) const {
    const Candidates* deepest = &no_candidates_;
    for (const Node* node = &root_; node; node = key.empty() ? nullptr : node->child(key[0])) {
      // Labels are a few bytes long: a call to memcmp would cost more than the comparison.
      if (key.size() < node->label.size()) break;
      for (size_t at = 0; at < node->label.size(); ++at) {
        if (key[at] != node->label[at]) return *deepest;
      }
      key.remove_prefix(node->label.size());
      deepest = &node->candidates;
    }
    return *deepest;
  }

  static Node build(const std::vector<RuleConfig>& rules, const std::vector<uint32_t>& positions,
                    size_t depth, Candidates inherited);

  Node root_;
  Candidates no_candidates_;
};

}  // namespace seawall::proxy
