#include "backend/types/stream_log.h"

#include <map>

#include "tests/backend/types/model_test.h"

namespace seawall::backend {
namespace {

using Model = std::map<StreamId, std::vector<std::string>>;
using StreamLogTest = ModelTest;

Model contents(const StreamLog& log, StreamId low, StreamId high, bool reverse) {
  Model found;
  log.walk(low, high, reverse, [&](const StreamEntry& entry) {
    EXPECT_TRUE(found.empty() ||
                (reverse ? entry.id < found.begin()->first : entry.id > found.rbegin()->first));
    entry.for_each_field([&](std::string_view name, std::string_view value) {
      found[entry.id].emplace_back(name);
      found[entry.id].emplace_back(value);
    });
    return true;
  });
  return found;
}

TEST_F(StreamLogTest, AgreesWithAMap) {
  StreamLog log;
  Model model;
  StreamId last;
  for (int step = 0; step < 6000; ++step) {
    const StreamId some{below(last.ms + 2), below(3)};
    if (const size_t choice = below(200); choice < 130) {
      last = below(2) == 0 ? StreamId{last.ms + 1, 0} : *last.next();
      std::vector<std::string>& fields = model[last];
      for (size_t i = below(2); i < 2; ++i) fields.insert(fields.end(), {text(2), text(50, 300)});
      log.append(last, std::vector<std::string_view>(fields.begin(), fields.end()), {8, 512});
    } else if (choice < 198) {
      ASSERT_EQ(log.erase(some), model.erase(some) == 1);
    } else {
      const StreamTrim trim = choice == 198 ? StreamTrim{.max_length = below(1000)}
                                            : StreamTrim{.min_id = {some.ms / 2, some.sequence}};
      const size_t before = model.size();
      model.erase(model.begin(), model.lower_bound(trim.min_id));
      while (model.size() > trim.max_length) model.erase(model.begin());
      ASSERT_EQ(log.trim(trim), before - model.size());
    }
    ASSERT_EQ(log.size(), model.size());
    ASSERT_EQ(log.first_id(), model.empty() ? StreamId{} : model.begin()->first);
    ASSERT_EQ(log.last_id(), model.empty() ? StreamId{} : model.rbegin()->first);
    const StreamId high{some.ms + below(8), 3};
    ASSERT_EQ(contents(log, some, high, below(2) == 0),
              Model(model.lower_bound(some), model.upper_bound(high)));
  }
  EXPECT_EQ(contents(log.clone(), {}, StreamId::max(), false), model);
}

}  // namespace
}  // namespace seawall::backend
