#include <gmock/gmock.h>

#include <set>

#include "loadtest/bench/replies.h"
#include "loadtest/bench/report.h"
#include "loadtest/bench/requests.h"
#include "loadtest/statistics.h"
#include "tests/support/servers.h"

namespace seawall::loadtest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Requests, FillInTheirBlanks) {
  Requests requests({{"SET {key} {value}"}, {"GET {same}", 2}}, 100, 3);
  std::string bytes;
  requests.append_cycle_for(42, bytes);
  const std::string get = encode({"GET", "key:00000000042"});
  EXPECT_EQ(bytes, encode({"SET", "key:00000000042", "vvv"}) + get + get);
}

TEST(Requests, ReachEveryKeyAndNoOther) {
  Requests requests({{"GET {key}"}}, 100, 0);
  std::set<std::string> seen;
  for (int i = 0; i < 3000; ++i) {
    std::string bytes;
    requests.append(1, bytes);
    seen.insert(bytes);
  }
  EXPECT_EQ(seen.size(), 100);
  EXPECT_EQ(*seen.rbegin(), encode({"GET", "key:00000000099"}));
}

TEST(ReplyCounter, CountsRepliesHoweverTheyAreCut) {
  ReplyCounter counter;
  std::string buffer;
  size_t replies = 0;
  for (const char byte : std::string_view("+OK\r\n*2\r\n*0\r\n%1\r\n:1\r\n$2\r\nab\r\n*0\r\n")) {
    buffer += byte;
    std::string_view unread = buffer;
    replies += *counter.take(unread);
    buffer.erase(0, buffer.size() - unread.size());
  }
  EXPECT_EQ(replies, 3);
}

TEST(ReplyCounter, RefusesErrorsAndMisses) {
  for (std::string_view input : {"-ERR no\r\n", "$-1\r\n", "*2\r\n:1\r\n_\r\n", "?\r\n"}) {
    EXPECT_FALSE(ReplyCounter().take(input).ok());
  }
}

TEST(Statistics, QuantilesAndTheGeometricMean) {
  EXPECT_EQ(quantile({3, 1, 2}, 0.5), 2);
  EXPECT_EQ(quantile({3, 1, 2}, 0.99), 3);
  EXPECT_DOUBLE_EQ(geometric_mean({1, 4}), 2);
}

TEST(Report, GivesRatiosOfMedians) {
  const std::vector<Side> sides = {
      {"ours", Side::Role::ours}, {"peer", Side::Role::peer}, {"floor", Side::Role::floor}};
  Report report(sides);
  EXPECT_THAT(
      report.speed_table(
          workloads()[0], 16,
          {{&sides[0], {{9e-6}, {2e-6}, {1e-6}}}, {&sides[1], {{6e-6}}}, {&sides[2], {{1.6e-6}}}}),
      ContainsRegex("ours +2.000 [^\n]* 3.00x +\\+25%"));
  EXPECT_EQ(report.summary(), "");

  report.speed_table(workloads()[1], 16, {{&sides[0], {{1}}}, {&sides[1], {{8}}}});
  report.speed_table(workloads()[2], 16, {{&sides[0], {{2}}}, {&sides[1], {{1}}}});
  EXPECT_THAT(report.summary(), HasSubstr("mean of 2: 2.00x, worst: counters 0.50x"));
}

TEST(Bench, RedisTakesEveryWorkloadAndAMissingPeerIsNamed) {
  const Finished bench =
      run_to_end({.command = {test::built("seawall-load"), "bench", "--sides=valkey,redis,floor",
                              "--valkey=/no/valkey", "--workloads=all", "--pipelines=3",
                              "--keys=1000", "--connections=2", "--seconds=0.01", "--rounds=1"}});
  EXPECT_EQ(bench.exit_code, 0) << bench.output;
  EXPECT_THAT(bench.output, HasSubstr("Not found: valkey (/no/valkey"));
  for (const Workload& workload : workloads()) {
    EXPECT_THAT(bench.output, HasSubstr(std::string(workload.name) + ", pipeline 3"));
  }
}

}  // namespace
}  // namespace seawall::loadtest
