#include "wire/net/event_loop.h"

#include <gtest/gtest.h>

namespace seawall::wire {
namespace {

TEST(EventLoop, ATaskThatPollsRunsAllThatItPosts) {
  EventLoop loop(0);
  int ran = 0;
  loop.post([&] {
    for (int left = 100; left > 0; --left) {
      loop.post([&] { ++ran; });
      loop.poll();
    }
    EXPECT_EQ(ran, 100);
    loop.stop();
  });
  loop.run();
  EXPECT_EQ(ran, 100);
}

}  // namespace
}  // namespace seawall::wire
