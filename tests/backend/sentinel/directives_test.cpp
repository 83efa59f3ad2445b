#include "backend/sentinel/directives.h"

#include <gmock/gmock.h>

#include "backend/sentinel/messages.h"

namespace seawall::backend::sentinel {
namespace {

TEST(SentinelFile, KeepsOrderAndCommentsAndDropsWhatIsGone) {
  EXPECT_EQ(with_directives({"# it's mine", "port 1", "SENTINEL parallel-syncs main 1",
                             "sentinel monitor main 10.0.0.1 1 2", "sentinel monitor old ::1 1 2",
                             "sentinel parallel-syncs old 1", "sentinel announce-port 5",
                             "sentinel known-slave main 10.0.0.2 1", "dir /tmp"},
                            {{"monitor", "main", "10.0.0.2", "1", "2"},
                             {"auth-pass", "main", "a b\n"},
                             {"known-replica", "main", "10.0.0.1", "1"}}),
            R"(# it's mine
port 1
SENTINEL parallel-syncs main 1
sentinel monitor main 10.0.0.2 1 2
dir /tmp
sentinel auth-pass main "a b\n"
sentinel known-replica main 10.0.0.1 1
)");
}

TEST(SentinelHello, ReadsWhatItWritesAndNothingMalformed) {
  const std::string id(id_size, 'a');
  const std::string good = "10.0.0.1,26379," + id + ",7,main,::1,6379,5";
  EXPECT_EQ(Hello::parse(good)->text(), good);
  for (const std::string& bad :
       {good + ",", good + ",1", "10.0.0.1,0," + id + ",7,main,::1,6379,5",
        "10.0.0.1,1," + id + ",-1,main,::1,6379,5", "10.0.0.1,1," + id + "a,7,main,::1,6379,5",
        "10.0.0.1,1," + id + ",9223372036854775807,main,::1,6379,5", std::string(",,,,,,,")}) {
    EXPECT_FALSE(Hello::parse(bad)) << bad;
  }
}

}  // namespace
}  // namespace seawall::backend::sentinel
