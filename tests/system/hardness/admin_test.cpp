// Callers that misuse the admin listener.

#include <fmt/core.h>

#include "loadtest/harness/descriptors.h"
#include "tests/system/hardness/fixture.h"

namespace seawall::test {
namespace {

class AdminHardness : public testing::Test {
 protected:
  void SetUp() override { gateway.process().wait_for_port(port); }
  void TearDown() override {
    Client probe(port);
    probe.send_bytes("GET /healthz HTTP/1.0\r\n\r\n");
    EXPECT_THAT(probe.read_to_end(), testing::StartsWith("HTTP/1.0 200"));
    EXPECT_EQ(gateway.connect().run({"PING"}), "PONG");
  }

  uint16_t port = free_port();
  Server gateway = start_gateway(fmt::format("[admin]\nlisten = '127.0.0.1:{}'\n", port));
};

TEST_F(AdminHardness, WhatNeverEndsOrNeverReadsIsClosed) {
  const auto pour = [this](std::string_view start, std::string_view part) {
    Client caller(port);
    caller.send_bytes(start);
    const std::string flood = repeated(part, megabyte / part.size());
    EXPECT_ANY_THROW(for (int left = 100; left > 0; --left) caller.send_bytes(flood)) << start;
  };
  pour("GET /", "a");
  pour("GET / HTTP/1.1\r\n", "Name: value\r\n");
  pour("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", "0");
  pour("", "GET /metrics HTTP/1.1\r\n\r\n");
}

TEST_F(AdminHardness, TheOldestSlowCallerMakesWay) {
  const size_t before = open_descriptors(gateway.process());
  std::vector<Client> slow;
  while (slow.size() < 120) slow.emplace_back(port).send_bytes("GET / HT");
  for (size_t oldest = 0; oldest < 120 - 64; ++oldest) EXPECT_EQ(slow[oldest].read_to_end(), "");
  EXPECT_LT(open_descriptors(gateway.process()), before + 100);
}

}  // namespace
}  // namespace seawall::test
