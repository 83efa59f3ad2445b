#include "tests/system/hardness/fixture.h"

#include <fmt/core.h>

namespace seawall::test {

INSTANTIATE_TEST_SUITE_P(On, Hardness, testing::Values("node", "embedded", "remote"),
                         [](const auto& test) { return test.param; });

std::string repeated(std::string_view bytes, size_t times) {
  std::string all;
  while (times-- > 0) all += bytes;
  return all;
}

void Hardness::start(const std::string& limit) {
  // Each thread's stack counts toward a cap on memory.
  const std::string stack = "--stack=8388608:";
  if (GetParam() == "node") {
    const uint16_t port = free_port();
    server.emplace(loadtest::Launch{{"prlimit", limit, stack, built("seawall-node"), "--port",
                                     std::to_string(port), "--save", "", "--io-threads", "2"}},
                   port, std::make_unique<TempFolder>());
  } else {
    std::string toml =
        "[gateway]\nthreads = 2\n"
        "[[rule]]\nmatch = 'id:*'\nid = { regex = '(a+)+b' }\nabsent = 'error'\n"
        "[[rule]]\nmatch = 'glob:" +
        repeated("*a", 200) + "*" + repeated("a?", 2000) + "b*'\n";
    if (GetParam() == "remote") {
      backend = start_node();
      toml +=
          fmt::format("[backend]\nkind = 'standalone'\nnodes = ['127.0.0.1:{}']\ntimeout = '15s'\n",
                      backend->port());
    }
    server = loadtest::start_gateway({{"prlimit", limit, stack, built("seawall")}}, toml);
  }
  bystander = connect();
  expect_served();
  resident_at_start_ = server->process().resident_bytes();
}

void Hardness::TearDown() {
  if (!bystander) return;
  ASSERT_TRUE(server->process().running()) << server->process().output();
  expect_served();
  bystander = connect();
  expect_served();
}

void Hardness::expect_served() { EXPECT_EQ(bystander->run({"GET", "nothing"}), nil); }

void Hardness::expect_growth_under(size_t bytes) const {
  if (sanitized) return;
  const Process& process = server->process();
  EXPECT_TRUE(wait_until([&] { return process.resident_bytes() < resident_at_start_ + bytes; }))
      << "from " << resident_at_start_ << " to " << process.resident_bytes();
}

}  // namespace seawall::test
