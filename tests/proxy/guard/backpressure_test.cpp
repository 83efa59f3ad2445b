#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

class SlowClient : public GuardTest {
 protected:
  std::vector<Answer> pipeline(size_t reads, const std::string& key) {
    std::vector<Answer> answers(reads);
    for (Answer& answer : answers) answer = get(*caller, key);
    return answers;
  }

  Caller* caller = &connect();
  const std::string large = std::string(1 << 20, 'v');
};

TEST_F(SlowClient, GetsItsFillWhenItReadsAgainHoweverLateThatIs) {
  start();
  ASSERT_EQ(get("k:1"), "nil");
  const auto answers = pipeline(100, "k:1");
  backlog = Backlog::sending;
  set("k:1", large);
  pass(1min);
  EXPECT_EQ(count(answers, large), 1);
  EXPECT_EQ(count(answers, "held"), 99);

  backlog = Backlog::small;
  pass(10ms);
  EXPECT_EQ(count(answers, large), 100);
  EXPECT_EQ(total(Counter::overloads), 0);
}

TEST_F(SlowClient, GetsALoadedRowInTheSameWay) {
  origin.rows = {{"1", large}};
  start("origin = 'shop'\nrows = 'q'\nload = { ttl = '1h' }");
  const auto answers = pipeline(20, "k:1");
  backlog = Backlog::sending;
  pass(1min);
  EXPECT_EQ(count(answers, "held"), 19);
  backlog = Backlog::small;
  pass(10ms);
  EXPECT_EQ(count(answers, large), 20);
}

TEST_F(SlowClient, ABacklogBehindItsOldestReadEndsWithThatRead) {
  start("max_wait = '100ms'");
  ASSERT_EQ(mget({"k:1", "k:2"}), "[nil, nil]");
  const Answer oldest = get(*caller, "k:1");
  const auto later = pipeline(10, "k:2");
  backlog = Backlog::blocked;
  set("k:2", "v");
  pass(99ms);
  EXPECT_EQ(count(later, "held"), 10);
  pass(10ms);
  EXPECT_EQ(oldest, "nil");
  EXPECT_EQ(count(later, "v"), 10);
}

TEST_F(SlowClient, MayLeaveWhileItsReadsArePutOff) {
  start();
  ASSERT_EQ(get("k:1"), "nil");
  pipeline(10, "k:1");
  backlog = Backlog::sending;
  set("k:1", large);
  pass(1s);
  caller->close();
  pass(1min);
  EXPECT_TRUE(guard->rules()[0]->is_idle());
}

}  // namespace
}  // namespace seawall::proxy
