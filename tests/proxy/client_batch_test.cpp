#include "proxy/client_batch.h"

#include <gtest/gtest.h>

#include "tests/proxy/guard/fakes.h"
#include "wire/session/server.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

struct Sender final : wire::Client {
  using Client::Client;
  bool pipeline_continues() const override { return sending; }
  bool sending = false;
};

class ClientBatchTest : public testing::Test {
 protected:
  ClientBatchTest() {
    ClientBatch(*client_, loop_).at_end([this] { ended_ = true; });
  }

  bool ends_within(Duration time) {
    loop_.pass(time);
    return ended_;
  }

  wire::Server server_{1};
  std::shared_ptr<Sender> client_ = std::make_shared<Sender>(server_, server_.loop(0));
  FakeExecutor loop_;
  bool ended_ = false;
};

TEST_F(ClientBatchTest, LastsUntilASlowBackendHasAnsweredAllOfIt) {
  client_->sending = true;
  client_->calls_made = 16;
  EXPECT_FALSE(ends_within(1s));
  client_->sending = false;
  client_->calls_made = 500;
  client_->calls_answered = 499;
  EXPECT_FALSE(ends_within(1s));
  client_->calls_made = 600;
  client_->calls_answered = 500;
  EXPECT_TRUE(ends_within(1ms));
}

TEST_F(ClientBatchTest, CutsAStreamThatNeverPauses) {
  client_->sending = true;
  EXPECT_FALSE(ends_within(40ms));
  EXPECT_TRUE(ends_within(20ms));
}

}  // namespace
}  // namespace seawall::proxy
