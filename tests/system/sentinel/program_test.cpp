// One sentinel's file and commands.

#include "tests/system/sentinel/watched.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string file_of(const Server& sentinel) {
  return read_file(sentinel.folder() / "sentinel.conf");
}

std::string names_in(const Reply& record) {
  std::string names;
  for (size_t at = 0; at < record.items.size(); at += 2) names += record.items[at].text + " ";
  return names;
}

TEST(SentinelProgram, NamesTheLineThatIsWrong) {
  const TempFolder folder;
  const std::string start = fmt::format("port {}\nbind 127.0.0.1\n", free_port());
  const std::string watch = "\nsentinel monitor main 127.0.0.1 1 1";
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"sentinel monitor main 127.0.0.1 1 0", "Quorum"},
           {"sentinel monitor main 127.0.0.1 70000 1", "port"},
           {"sentinel monitor main localhost 1 1", "resolve-hostnames"},
           {"sentinel monitor main 127.0.0.1 1", "takes 4 values"},
           {"sentinel parallel-syncs other 1" + watch, "\"other\""},
           {"sentinel down-after-milliseconds main soon" + watch, "number"},
           {"sentinel notification-script main /no/such/script" + watch, "non executable"},
           {"sentinel announce-hostnames perhaps", "yes or no"},
           {"sentinel frobnicate 1", "no such directive"}}) {
    const auto [exit_code, output] =
        run_to_end({{built("seawall-node"), folder.write("s.conf", start + line), "--sentinel"}});
    EXPECT_EQ(exit_code, 1) << line;
    EXPECT_THAT(output, testing::AllOf(HasSubstr("s.conf:3"), HasSubstr(cause)));
  }
  EXPECT_THAT(run_to_end({{built("seawall-node"), "--sentinel"}}).output, HasSubstr("in a file"));
  EXPECT_THAT(run_to_end({{built("seawall-node"), folder / "s.conf"}}).output,
              HasSubstr("--sentinel"));
}

TEST(SentinelProgram, KeepsItsStateAndItsVoteThroughAKill) {
  const Server primary = start_node();
  Server sentinel = start_sentinel("# kept\r\n" + monitor(primary, 2));
  const auto vote = [&](char candidate, const char* epoch) {
    return sentinel.connect().run({"SENTINEL", "IS-MASTER-DOWN-BY-ADDR", "127.0.0.1",
                                   port_of(primary), epoch, std::string(40, candidate)})[1];
  };
  const Reply id = sentinel.connect().run({"SENTINEL", "MYID"});
  EXPECT_EQ(sentinel.connect().run({"SENTINEL", "SET", "main", "auth-pass", "se cret"}), "OK");
  EXPECT_EQ(vote('a', "7"), std::string(40, 'a'));
  EXPECT_EQ(vote('b', "7"), std::string(40, 'a'));
  EXPECT_THAT(sentinel.process().output(), Not(HasSubstr("se cret")));

  sentinel.restart();
  EXPECT_EQ(sentinel.connect().run({"SENTINEL", "MYID"}), id);
  EXPECT_EQ(vote('b', "7"), "*");
  EXPECT_EQ(vote('b', "8"), std::string(40, 'b'));
  EXPECT_THAT(file_of(sentinel), testing::AllOf(HasSubstr("# kept\n"), HasSubstr("\"se cret\"")));

  std::filesystem::remove(sentinel.folder() / "sentinel.conf");
  EXPECT_EQ(sentinel.connect().run({"SENTINEL", "FLUSHCONFIG"}), "OK");
  EXPECT_THAT(file_of(sentinel), HasSubstr("port " + port_of(sentinel)));
}

TEST(SentinelProgram, AnswersAsRedisDoes) {
  const Server primary = start_redis();
  const Server replica = start_redis({"--replicaof", "127.0.0.1", port_of(primary)});
  ASSERT_TRUE(comes_to_say(primary, {"INFO"}, "connected_slaves:1"));
  const std::string directives =
      fmt::format("sentinel monitor main 127.0.0.1 {} 2\n", primary.port());
  const Server ours = start_sentinel(directives);
  const Server theirs = loadtest::start_sentinel("redis-server", directives);
  for (const Server* sentinel : {&ours, &theirs}) {
    ASSERT_TRUE(comes_to_say(*sentinel, {"SENTINEL", "CKQUORUM", "main"}, "OK 2"));
    ASSERT_TRUE(comes_to_say(*sentinel, {"SENTINEL", "REPLICAS", "main"}, "master-host, 127"));
  }
  for (const char* protocol : {"2", "3"}) {
    Client one = ours.connect();
    Client other = theirs.connect();
    EXPECT_THAT(one.run({"HELLO", protocol}).str(), HasSubstr("mode, sentinel, modules"));
    other.run({"HELLO", protocol});
    for (const Command& command : std::vector<Command>{
             {"ROLE"},
             {"INFO", "sentinel"},
             {"GET", "key"},
             {"PUBLISH", "news", "text"},
             {"SENTINEL", "NOTHING"},
             {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"},
             {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "other"},
             {"SENTINEL", "MASTER", "other"},
             {"SENTINEL", "IS-MASTER-DOWN-BY-ADDR", "127.0.0.1", port_of(primary), "0", "*"},
             {"SENTINEL", "MONITOR", "main", "127.0.0.1", "1", "1"},
             {"SENTINEL", "MONITOR", "other", "127.0.0.1", "1", "0"},
             {"SENTINEL", "MONITOR", "other", "localhost", "1", "1"},
             {"SENTINEL", "MONITOR", "other", "127.0.0.1", "many", "1"},
             {"SENTINEL", "MONITOR", "other", "127.0.0.1", "65536", "1"},
             {"SENTINEL", "MONITOR", "other", "127.0.0.1", port_of(replica), "1"},
             {"SENTINEL", "FAILOVER", "other"},
             {"SENTINEL", "RESET", "oth*"},
             {"SENTINEL", "REMOVE", "other"},
             {"SENTINEL", "SET", "main", "quorum", "0"},
             {"SENTINEL", "SET", "main", "colour", "red"},
             {"SENTINEL", "SET", "main", "notification-script", "/bin/true"},
             {"SENTINEL", "SET", "main", "quorum", "3"},
             {"SENTINEL", "CKQUORUM", "main"},
             {"SENTINEL", "CONFIG", "SET", "deny-scripts-reconfig", "no"},
             {"SENTINEL", "CONFIG", "SET", "announce-port", "many"},
             {"SENTINEL", "CONFIG", "GET", "*"},
             {"SENTINEL", "PENDING-SCRIPTS"},
             {"SENTINEL", "SIMULATE-FAILURE", "help"}}) {
      EXPECT_EQ(one.run(command), other.run(command)) << testing::PrintToString(command);
    }
    for (const char* kind : {"REPLICAS", "SENTINELS"}) {
      EXPECT_EQ(names_in(one.run({"SENTINEL", kind, "main"})[0]),
                names_in(other.run({"SENTINEL", kind, "main"})[0]));
    }
    EXPECT_EQ(names_in(one.run({"SENTINEL", "MASTERS"})[0]),
              names_in(other.run({"SENTINEL", "MASTER", "main"})));
  }
}

TEST(SentinelProgram, KeepsUsersThatACLCommandsMade) {
  Server sentinel = start_sentinel("");
  EXPECT_THAT(file_of(sentinel), Not(HasSubstr("user ")));
  sentinel.connect().run({"ACL", "SETUSER", "reader", "on", ">word", "+sentinel|masters"});
  sentinel.restart();
  Client client = sentinel.connect();
  EXPECT_EQ(client.run({"AUTH", "reader", "word"}), "OK");
  EXPECT_EQ(client.run({"SENTINEL", "MASTERS"}).str(), "[]");
  EXPECT_THAT(client.run({"SENTINEL", "RESET", "*"}).text, StartsWith("NOPERM"));
}

TEST(SentinelProgram, RunsAScriptAgainThatAsksForIt) {
  const Server primary = start_node();
  const TempFolder folder;
  const auto script = folder.write("notify", "#!/bin/sh\necho \"$1|$2\" >>\"$0.log\"\nexit 1\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  const Server sentinel =
      start_sentinel("sentinel deny-scripts-reconfig no\n" + monitor(primary, 2));
  Client events = sentinel.connect();
  events.run({"SUBSCRIBE", "-script-error"});
  sentinel.connect().run({"SENTINEL", "DEBUG", "script-retry-delay", "1"});
  sentinel.connect().run({"SENTINEL", "SET", "main", "notification-script", script});
  EXPECT_EQ(events.read()[2], script.string() + " 0 1");
  const std::string log = read_file(folder / "notify.log");
  EXPECT_THAT(log, StartsWith("+set|master main 127.0.0.1 " + port_of(primary)));
  EXPECT_GE(std::count(log.begin(), log.end(), '\n'), 10);
}

TEST(SentinelProgram, StopsWhenAsked) {
  const Server sentinel = start_sentinel("");
  sentinel.connect().send({"SHUTDOWN"});
  EXPECT_EQ(sentinel.process().wait(), 0);
}

}  // namespace
}  // namespace seawall::test
