#include "proxy/origin/workers.h"

#include <gtest/gtest.h>

#include <future>

#include "tests/support/servers.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

/// Submits a job that runs until the workers are closed; the future says how it began.
std::future<std::string> occupy(Workers& workers) {
  auto outcome = std::make_shared<std::promise<std::string>>();
  auto future = outcome->get_future();
  workers.submit({[outcome](size_t worker, const std::stop_token& stop) {
                    outcome->set_value(fmt::format("worker {}", worker));
                    EXPECT_TRUE(test::wait_until([&] { return stop.stop_requested(); }));
                  },
                  [outcome](Error why) { outcome->set_value(why.message()); }});
  return future;
}

TEST(Workers, BoundWhatRunsAndWhatWaits) {
  std::future<std::string> waiting;
  {
    Workers workers({.max_queries = 2, .timeout = 1h, .max_queued = 1});
    EXPECT_EQ(occupy(workers).get(), "worker 0");
    EXPECT_EQ(occupy(workers).get(), "worker 1");
    waiting = occupy(workers);
    EXPECT_EQ(occupy(workers).get(), "1 queries are waiting");
  }
  EXPECT_EQ(waiting.get(), "closed");
}

TEST(Workers, AJobExpiresWhileAllAreStuck) {
  Workers workers({.max_queries = 1, .timeout = 300ms});
  ASSERT_EQ(occupy(workers).get(), "worker 0");
  EXPECT_EQ(occupy(workers).get(), "no free connection in 300 ms");
}

}  // namespace
}  // namespace seawall::proxy
