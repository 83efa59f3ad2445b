// Clients that misuse their connections.

#include <sys/resource.h>

#include "loadtest/harness/descriptors.h"
#include "tests/system/hardness/fixture.h"
#include "wire/process.h"

namespace seawall::test {
namespace {

using loadtest::encode;
using testing::StartsWith;

TEST_P(Hardness, MalformedAndOverflowingLengthsAreProtocolErrors) {
  start();
  for (const char* bytes :
       {"*x\r\n", "*99999999999999999999\r\n", "*4294967297\r\n", "*1\r\n$\r\n", "*1\r\n$-1\r\n",
        "*1\r\n$18446744073709551617\r\n", "*1\r\n$9223372036854775807\r\n", "*1\r\n$536870913\r\n",
        "*1\r\n:1\r\n", "get \"k\r\n"}) {
    Client client = connect();
    client.send_bytes(bytes);
    EXPECT_THAT(client.read_to_end(), StartsWith("-ERR Protocol error")) << bytes;
  }
}

TEST_P(Hardness, DeclaredSizesCostNothing) {
  start();
  std::vector<Client> clients;
  for (int left = 50; left > 0; --left) {
    for (const char* bytes :
         {"*2147483647\r\n$1\r\nx\r\n", "*2\r\n$4\r\necho\r\n$536870912\r\nx"}) {
      clients.push_back(connect());
      clients.back().send_bytes(std::string("ping\r\n") + bytes);
      EXPECT_EQ(clients.back().read(), "PONG");
    }
  }
  expect_growth_under(16 * megabyte);
}

TEST_P(Hardness, ARequestMayComeAByteAtATimeAndEndInAHalfClose) {
  start();
  Client slow = connect();
  for (const char byte : encode({"SET", "k", "v"}) + "get k\r\n*2\r\n$3") {
    slow.send_bytes({&byte, 1});
    expect_served();
  }
  slow.half_close();
  EXPECT_EQ(slow.read_to_end(), "+OK\r\n$1\r\nv\r\n");
}

TEST_P(Hardness, AClientThatNeverReadsIsBoundedAndItsMemoryComesBack) {
  start();
  bystander->run({"SET", "k", std::string(4000, 'v')});
  const std::string requests = repeated("get k\r\n", megabyte);
  Client deaf = connect();
  EXPECT_ANY_THROW(for (int left = 40; left > 0; --left) {
    deaf.send_bytes(requests);
    expect_served();
    expect_growth_under(256 * megabyte);
  });
  expect_growth_under(32 * megabyte);
}

TEST_P(Hardness, ASubscriberThatNeverReadsIsDropped) {
  start();
  Client deaf = connect();
  deaf.run({"SUBSCRIBE", "news"});
  const std::string message(megabyte, 'm');
  EXPECT_TRUE(wait_until([&] { return bystander->run({"PUBLISH", "news", message}) == 0; }));
  expect_growth_under(32 * megabyte);
}

TEST_P(Hardness, IdleConnectionsTakeUnder16KilobytesEach) {
  constexpr size_t count = 5000;
  wire::raise_descriptor_limit();
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur < 2 * count) {
    GTEST_SKIP() << "too few descriptors are allowed";
  }
  start();
  std::vector<Client> idle;
  while (idle.size() < count) {
    idle.push_back(connect());
    ASSERT_EQ(idle.back().run({"GET", "k"}), nil);
  }
  expect_served();
  expect_growth_under(count * 16'000);
}

TEST_P(Hardness, WithNoDescriptorLeftNewClientsWaitTheirTurn) {
  if (sanitized) GTEST_SKIP() << "a sanitizer needs descriptors of its own";
  constexpr size_t descriptors = 100;
  start("--nofile=" + std::to_string(descriptors));
  std::vector<Client> crowd;
  while (crowd.size() < descriptors) crowd.push_back(connect());
  Client last = connect();
  last.send({"GET", "k"});
  ASSERT_TRUE(wait_until([&] { return open_descriptors(server->process()) == descriptors; }));
  expect_served();
  crowd.clear();
  EXPECT_EQ(last.read(), nil);
}

TEST_P(Hardness, FloodsBeforeLoginAreCutOff) {
  start();
  bystander->run({"ACL", "SETUSER", "default", ">secret"});
  for (const std::string& flood :
       {repeated("ping\r\n", 200'000), std::string(megabyte, 'x'),
        "*1000000\r\n" + repeated("$1\r\nx\r\n", 200'000),
        "*2\r\n$4\r\nauth\r\n$500000000\r\n" + std::string(megabyte, 'x')}) {
    Client stranger = connect();
    EXPECT_ANY_THROW(for (int left = 100; left > 0; --left) {
      stranger.send_bytes(flood);
      expect_growth_under(32 * megabyte);
    });
    expect_served();
  }
  bystander->run({"ACL", "SETUSER", "default", "nopass"});
}

}  // namespace
}  // namespace seawall::test
