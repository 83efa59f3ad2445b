#include "proxy/guard/rule_index.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace seawall::proxy {
namespace {

RC_GTEST_PROP(RuleIndex, FindsTheFirstRuleThatMatches, ()) {
  const auto text_of = [](const std::string& letters) {
    return *rc::gen::resize(4, rc::gen::container<std::string>(rc::gen::elementOf(letters)));
  };
  std::vector<RuleConfig> rules(*rc::gen::inRange(0, 12));
  for (RuleConfig& rule : rules) {
    rule.match = KeyPattern(text_of("aab\xff?") + text_of("**a"));
    rule.db = *rc::gen::inRange(0, 2);
  }
  const RuleIndex index(rules);
  for (int round = 0; round < 30; ++round) {
    const std::string key = text_of("aab\xff");
    size_t first = 0;
    while (first < rules.size() && (rules[first].db != 0 || !rules[first].match.matches(key)))
      ++first;
    RC_ASSERT(index.find(0, key) == (first == rules.size() ? RuleIndex::none : first));
  }
}

}  // namespace
}  // namespace seawall::proxy
