#include "proxy/guard/rule_index.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace seawall::proxy {

RuleIndex::RuleIndex(const std::vector<RuleConfig>& rules) {
  std::vector<uint32_t> positions(rules.size());
  std::iota(positions.begin(), positions.end(), 0);
  if (!rules.empty()) root_ = build(rules, positions, 0, {});
}

/// The node for the rules at `positions`, whose prefixes agree in their first `depth` bytes.
RuleIndex::Node RuleIndex::build(const std::vector<RuleConfig>& rules,
                                 const std::vector<uint32_t>& positions, size_t depth,
                                 Candidates inherited) {
  Node node{rules[positions[0]].match.prefix().substr(depth), std::move(inherited)};
  for (const uint32_t position : positions) {
    const std::string_view rest = std::string_view(rules[position].match.prefix()).substr(depth);
    node.label.erase(
        std::mismatch(node.label.begin(), node.label.end(), rest.begin(), rest.end()).first,
        node.label.end());
  }
  depth += node.label.size();

  std::map<uint8_t, std::vector<uint32_t>> by_next_byte;
  for (const uint32_t position : positions) {
    const KeyPattern& pattern = rules[position].match;
    if (pattern.prefix().size() > depth) {
      by_next_byte[pattern.prefix()[depth]].push_back(position);
    } else {
      node.candidates.push_back(
          {rules[position].db, position, pattern.is_prefix_only() ? nullptr : &pattern});
    }
  }
  std::sort(node.candidates.begin(), node.candidates.end(),
            [](Candidate left, Candidate right) { return left.position < right.position; });

  if (!by_next_byte.empty()) node.first_byte = by_next_byte.begin()->first;
  for (const auto& [byte, group] : by_next_byte) {
    node.children.push_back(build(rules, group, depth, node.candidates));
    node.child_by_byte.resize(byte - node.first_byte);
    node.child_by_byte.push_back(node.children.size());
  }
  return node;
}

}  // namespace seawall::proxy
