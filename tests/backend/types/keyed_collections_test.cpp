#include <map>
#include <set>

#include "backend/types/hash.h"
#include "backend/types/set.h"
#include "backend/types/sorted_set.h"
#include "tests/backend/types/model_test.h"

namespace seawall::backend {
namespace {

using HashTest = ModelTest;
using SetTest = ModelTest;
using SortedSetTest = ModelTest;

TEST_F(HashTest, AgreesWithAMapInBothForms) {
  for (const size_t kinds : {30, 2000}) {
    Hash hash;
    std::map<std::string, std::string> model;
    for (int step = 0; step < 8000; ++step) {
      const std::string name = text(kinds, 200);
      const std::string value = text(100, 200);
      ASSERT_EQ(hash.get(name), model.contains(name) ? std::optional(model[name]) : std::nullopt);
      if (below(3) == 0)
        ASSERT_EQ(hash.erase(name), model.erase(name) == 1);
      else
        ASSERT_EQ(hash.set(name, value, {128, 256}), model.insert_or_assign(name, value).second);
    }
    EXPECT_EQ(hash.encoding(), kinds == 30 ? "listpack" : "hashtable");
    std::map<std::string, std::string> contents;
    hash.clone().for_each([&](HashField field) { contents.emplace(field.name, field.value); });
    EXPECT_EQ(contents, model);
    EXPECT_EQ(hash.size(), model.size());
  }
}

TEST_F(SetTest, AgreesWithASetInEveryForm) {
  for (const size_t kinds : {20, 400, 3000}) {
    for (const bool integers : {true, false}) {
      Set set;
      std::set<std::string> model;
      for (int step = 0; step < 3000; ++step) {
        const int64_t scale = step < 1000 ? 1 : step < 2000 ? 1 << 20 : int64_t{1} << 40;
        const auto number = static_cast<int64_t>(below(kinds / 3)) - 3;
        const std::string name =
            integers || step < 50 ? std::to_string(number * scale) : text(kinds);
        ASSERT_EQ(set.contains(name), model.contains(name));
        if (below(3) == 0)
          ASSERT_EQ(set.erase(name), model.erase(name) == 1);
        else
          ASSERT_EQ(set.add(name, 512), model.insert(name).second);
      }
      EXPECT_EQ(set.encoding(), integers && kinds < 512 ? "intset" : "hashtable");
      std::vector<std::string> members;
      set.clone().for_each([&](SetMember member) { members.emplace_back(member.name); });
      EXPECT_EQ(std::set(members.begin(), members.end()), model);
      EXPECT_EQ(members.size(), model.size());
      const auto by_value = [](auto& a, auto& b) { return std::stoll(a) < std::stoll(b); };
      EXPECT_TRUE(!set.of_integers() || std::is_sorted(members.begin(), members.end(), by_value));
    }
  }
}

TEST_F(SortedSetTest, AgreesWithASortedVectorInBothForms) {
  using Member = std::pair<double, std::string>;
  for (const size_t kinds : {60, 1000}) {
    SortedSet set;
    std::vector<Member> model;
    const auto rank_of = [&](const Member& member) -> size_t {
      return std::lower_bound(model.begin(), model.end(), member) - model.begin();
    };
    for (int step = 0; step < 5000; ++step) {
      const Member member{static_cast<double>(below(600)) / 2 - 20, text(kinds)};
      const auto& [score, name] = member;
      const auto known = std::find_if(model.begin(), model.end(),
                                      [&](auto& other) { return other.second == member.second; });
      const bool present = known != model.end();
      ASSERT_EQ(set.score(name), present ? std::optional(known->first) : std::nullopt);
      ASSERT_EQ(set.rank(name), present ? std::optional(rank_of(*known)) : std::nullopt);
      ASSERT_EQ(set.count_below_score(score, false), rank_of({score, ""}));
      ASSERT_EQ(set.count_below_score(score, true), rank_of({score, "z"}));
      if (present) model.erase(known);
      if (below(4) == 0) {
        ASSERT_EQ(set.erase(name), present);
      } else {
        present ? set.rescore({score, name}) : set.insert({score, name}, {});
        model.insert(model.begin() + rank_of(member), member);
      }

      const size_t first = below(model.size() + 1);
      const size_t count = std::min(below(40), model.size() - first);
      const bool reverse = below(2) == 0;
      std::vector<Member> range;
      set.for_ranks(first, count, reverse, [&](auto m) { range.emplace_back(m.score, m.name); });
      if (reverse) std::reverse(range.begin(), range.end());
      ASSERT_EQ(range, std::vector(model.begin() + first, model.begin() + first + count));
      if (step % 200 != 0) continue;
      set = set.clone();
      set.erase_ranks(first, count);
      model.erase(model.begin() + first, model.begin() + first + count);
    }
    EXPECT_EQ(set.encoding(), kinds == 60 ? "listpack" : "skiplist");
  }
}

}  // namespace
}  // namespace seawall::backend
