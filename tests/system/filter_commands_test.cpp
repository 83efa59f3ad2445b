#include <gmock/gmock.h>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class FilterCommands : public testing::Test {
 protected:
  Reply run(const Command& command) { return client_.run(command); }

  /// How many of `count` numbered items get the answer 1.
  int64_t ones(Command command, const std::string& prefix, int count) {
    for (int item = 0; item < count; ++item) command.push_back(prefix + std::to_string(item));
    const Reply reply = run(command);
    return std::count_if(reply.items.begin(), reply.items.end(),
                         [](const wire::Value& answer) { return answer.integer == 1; });
  }

  int64_t used_memory() {
    const std::string info = run({"INFO", "memory"}).text;
    return std::stoll(info.substr(info.find(':') + 1));
  }

  Server node_ = start_node({"--io-threads", "1"});
  Client client_ = node_.connect();
};

TEST_F(FilterCommands, BloomAddsAndFinds) {
  EXPECT_EQ(run({"BF.EXISTS", "f", "a"}), 0);
  EXPECT_EQ(run({"BF.CARD", "f"}), 0);
  EXPECT_EQ(run({"BF.INFO", "f"}), "-ERR not found");
  EXPECT_EQ(run({"BF.INSERT", "f", "NOCREATE", "ITEMS", "a"}), "-ERR not found");
  EXPECT_EQ(run({"BF.ADD", "f", "a"}), 1);
  EXPECT_EQ(run({"BF.MADD", "f", "a", "b"}).str(), "[0, 1]");
  EXPECT_EQ(run({"BF.MEXISTS", "f", "b", "c"}).str(), "[1, 0]");
  EXPECT_EQ(run({"BF.CARD", "f"}), 2);
  EXPECT_EQ(run({"BF.INFO", "f", "capacity"}).str(), "[100]");
  EXPECT_EQ(run({"BF.RESERVE", "f", "0.1", "10"}), "-ERR item exists");
  run({"HELLO", "3"});
  EXPECT_EQ(run({"BF.EXISTS", "f", "a"}).kind, wire::Kind::boolean);
  EXPECT_EQ(run({"BF.INFO", "f", "ITEMS"}).str(), "{Number of items inserted, 2}");
}

TEST_F(FilterCommands, BloomKeepsItsErrorRateAsItGrows) {
  run({"BF.RESERVE", "f", "0.01", "500", "EXPANSION", "3"});
  ones({"BF.MADD", "f"}, "in", 5000);
  EXPECT_EQ(ones({"BF.MEXISTS", "f"}, "in", 5000), 5000);
  EXPECT_LT(ones({"BF.MEXISTS", "f"}, "out", 20'000), 240);
  EXPECT_EQ(run({"BF.INFO", "f", "FILTERS"}).str(), "[3]");
}

TEST_F(FilterCommands, OnesThatMayNotGrowSayWhenTheyAreFull) {
  const Reply added = run({"BF.INSERT", "b", "CAPACITY", "1", "NONSCALING", "ITEMS", "a", "b"});
  EXPECT_EQ(added[0], 1);
  EXPECT_EQ(added[1], "-ERR non scaling filter is full");
  EXPECT_EQ(run({"BF.INFO", "b", "EXPANSION"}).str(), "[nil]");
  run({"CF.RESERVE", "c", "4", "EXPANSION", "0"});
  EXPECT_LT(ones({"CF.INSERT", "c", "ITEMS"}, "", 100), 100);
  EXPECT_EQ(run({"CF.INSERT", "c", "ITEMS", "x"}).str(), "[-1]");
  EXPECT_EQ(run({"CF.ADD", "c", "x"}), "-ERR Filter is full");
}

TEST_F(FilterCommands, CuckooCountsAndDeletes) {
  EXPECT_EQ(run({"CF.DEL", "f", "a"}), "-ERR not found");
  EXPECT_EQ(run({"CF.INSERT", "f", "CAPACITY", "50", "ITEMS", "a", "a"}).str(), "[1, 1]");
  EXPECT_EQ(run({"CF.ADDNX", "f", "a"}), 0);
  EXPECT_EQ(run({"CF.INSERTNX", "f", "ITEMS", "a", "b"}).str(), "[0, 1]");
  EXPECT_EQ(run({"CF.COUNT", "f", "a"}), 2);
  EXPECT_EQ(run({"CF.DEL", "f", "b"}), 1);
  EXPECT_EQ(run({"CF.DEL", "f", "b"}), 0);
  EXPECT_EQ(run({"CF.MEXISTS", "f", "a", "b"}).str(), "[1, 0]");
  EXPECT_THAT(run({"CF.INFO", "f"}).str(),
              HasSubstr("items inserted, 2, Number of items deleted, 1, Bucket size, 2"));
  EXPECT_EQ(ones({"CF.INSERT", "f", "ITEMS"}, "", 1000), 1000);
  EXPECT_EQ(ones({"CF.MEXISTS", "f"}, "", 1000), 1000);
}

TEST_F(FilterCommands, BadArgumentsMakeNoKey) {
  for (const Command& command :
       std::vector<Command>{{"BF.RESERVE", "f", "1", "10"},
                            {"BF.RESERVE", "f", "0.1", "0"},
                            {"BF.RESERVE", "f", "0.1", "10", "NONSCALING", "EXPANSION", "2"},
                            {"BF.RESERVE", "f", "0.1", "9223372036854775807"},
                            {"BF.RESERVE", "f", "0.000001", "1000000000"},
                            {"BF.INSERT", "f", "CAPACITY", "10", "ITEMS"},
                            {"BF.INSERT", "f", "WHAT", "ITEMS", "a"},
                            {"CF.RESERVE", "f", "1000000000000"},
                            {"CF.RESERVE", "f", "10", "BUCKETSIZE", "0"},
                            {"CF.INSERT", "f", "ERROR", "0.1", "ITEMS", "a"}}) {
    EXPECT_THAT(run(command).str(), StartsWith("-ERR")) << testing::PrintToString(command);
  }
  EXPECT_EQ(run({"DBSIZE"}), 0);
}

TEST_F(FilterCommands, AreKeysLikeOthers) {
  run({"BF.ADD", "b", "x"});
  run({"CF.ADD", "c", "x"});
  EXPECT_EQ(run({"TYPE", "b"}), "MBbloom--");
  EXPECT_EQ(run({"SCAN", "0", "TYPE", "MBbloomCF", "COUNT", "100000"})[1].str(), "[c]");
  for (const Command& wrong : {Command{"CF.ADD", "b", "x"}, {"BF.CARD", "c"}, {"GET", "b"}}) {
    EXPECT_THAT(run(wrong).text, StartsWith("WRONGTYPE"));
  }
  run({"COPY", "c", "copy"});
  run({"CF.DEL", "c", "x"});
  run({"RENAME", "copy", "moved"});
  EXPECT_EQ(run({"CF.EXISTS", "moved", "x"}), 1);
  run({"RESTORE", "restored", "0", run({"DUMP", "moved"}).text});
  EXPECT_EQ(run({"CF.EXISTS", "restored", "x"}), 1);

  run({"WATCH", "b"});
  node_.connect().run({"BF.ADD", "b", "y"});
  EXPECT_EQ(client_.pipeline({{"MULTI"}, {"EXEC"}}).back(), nil);
}

TEST_F(FilterCommands, CountTowardMaxmemory) {
  const int64_t before = used_memory();
  run({"BF.RESERVE", "f", "0.01", "1000000"});
  EXPECT_GT(used_memory(), before + 1'000'000);
  run({"COPY", "f", "g"});
  EXPECT_GT(used_memory(), before + 2'000'000);
  run({"DEL", "f", "g"});
  EXPECT_TRUE(wait_until([&] { return std::abs(used_memory() - before) < 100'000; }));
  run({"CONFIG", "SET", "maxmemory", "10mb"});
  EXPECT_THAT(run({"CF.RESERVE", "f", "100000000"}).text, StartsWith("OOM"));
}

}  // namespace
}  // namespace seawall::test
