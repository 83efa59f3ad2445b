#include "backend/types/ranked_tree.h"

#include "tests/backend/types/model_test.h"

namespace seawall::backend {
namespace {

using RankedTreeTest = ModelTest;

TEST_F(RankedTreeTest, AgreesWithASortedVectorWhileItGrowsAndShrinks) {
  RankedTree<size_t> tree;
  std::vector<size_t> model;
  for (int step = 0; step < 30000; ++step) {
    const size_t value = below(100000);
    const auto before = [&](size_t item) { return item < value; };
    const size_t rank = std::lower_bound(model.begin(), model.end(), value) - model.begin();
    ASSERT_EQ(tree.rank(before), rank);
    const size_t* last = tree.last_where(before);
    ASSERT_EQ(last == nullptr, rank == 0);
    ASSERT_TRUE(rank == 0 || *last == model[rank - 1]);

    if (below(100) < (step % 15000 < 9000 ? 90 : 30)) {
      tree.insert(value, before);
      model.insert(model.begin() + rank, value);
    } else {
      const size_t count = std::min(model.size() - rank, below(300) == 0 ? below(2500) : 1);
      tree.erase(rank, count);
      model.erase(model.begin() + rank, model.begin() + rank + count);
    }
    ASSERT_EQ(tree.size(), model.size());
    if (model.empty()) continue;
    ASSERT_EQ(tree.front(), model.front());
    ASSERT_EQ(tree.back(), model.back());

    const bool reverse = below(2) == 0;
    size_t at = below(model.size());
    size_t left =
        std::min<size_t>(step % 100 == 0 ? 5000 : 3, reverse ? at + 1 : model.size() - at);
    tree.walk(at, reverse, [&](size_t item) {
      EXPECT_EQ(item, model[reverse ? at-- : at++]);
      return --left > 0;
    });
    ASSERT_EQ(left, 0);
  }
}

}  // namespace
}  // namespace seawall::backend
