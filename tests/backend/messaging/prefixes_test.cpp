#include "backend/messaging/prefixes.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace seawall::backend {
namespace {

RC_GTEST_PROP(Prefixes, AreAllFoundOnce, ()) {
  const auto word =
      rc::gen::resize(5, rc::gen::container<std::string>(rc::gen::element('a', 'b', '\xff')));
  const std::string text = *word;
  std::map<std::string, size_t, std::less<>> visits;
  for (int left = 30; left > 0; --left) visits[*word] = 0;
  for_each_prefix_of(text, visits, [](size_t& count) { ++count; });
  for (const auto& visited : visits) {
    RC_ASSERT(visited.second == (text.starts_with(visited.first) ? 1U : 0U));
  }
}

}  // namespace
}  // namespace seawall::backend
