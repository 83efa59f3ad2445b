#include "tests/system/protection_fixture.h"

#include <fmt/core.h>

#include <latch>
#include <thread>

#include "loadtest/harness/figures.h"

namespace seawall::test {

Reply Application::fetch(Client& client, const std::string& key) {
  if (Reply cached = client.run({"get", key}); cached != nil) return cached;
  ++loads_;
  const int running = ++running_;
  for (int peak = peak_; peak < running && !peak_.compare_exchange_weak(peak, running);) {
  }
  std::this_thread::sleep_for(load_time_);
  --running_;
  EXPECT_EQ(client.run({"set", key, "value", "px", ttl_ms_}), "OK");
  return {{wire::Kind::bulk, "value"}};
}

std::string GatewayTest::toml(const std::string& rule) const {
  return fmt::format(
      "[gateway]\nthreads = 4\n{}[origin.shop]\nurl = '{}'\ntimeout = '20s'\n"
      "[[rule]]\nmatch = '{}'\n{}\n",
      backend ? fmt::format("{}timeout = '{}'\n", backend->toml(), backend_timeout) : "",
      origin_url, match, rule);
}

void GatewayTest::start(const std::string& rule) {
  gateway = std::make_unique<Server>(start_gateway(toml(rule)));
  ASSERT_TRUE(logs("Ready")) << gateway->process().output();
}

void GatewayTest::lengthen_leases(const Server& server, const std::string& key) {
  Client client = server.connect();
  Application(700ms * slowdown).fetch(client, key);
}

std::string GatewayTest::shop(int products) {
  database.emplace(folder / "shop.db")
      .run(fmt::format(
          "CREATE TABLE product (id INTEGER PRIMARY KEY, body TEXT);"
          "WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < {}) "
          "INSERT INTO product SELECT id, 'body ' || id FROM ids",
          products));
  return "origin = 'shop'\nrows = 'SELECT id, body FROM product'\nmax_wait = '15s'\n";
}

void GatewayTest::together(int readers, const std::function<void(Client&, int)>& reader) const {
  std::latch connected(readers);
  std::vector<std::jthread> threads;
  threads.reserve(readers);
  for (int number = 0; number < readers; ++number) {
    threads.emplace_back([&, number] {
      Client client = connect();
      client.run({"ping"});
      connected.arrive_and_wait();
      reader(client, number);
    });
  }
}

int64_t GatewayTest::figure(const std::string& name) const {
  Client client = connect();
  return static_cast<int64_t>(loadtest::figure(client, name));
}

bool GatewayTest::figure_reaches(const std::string& name, int64_t value) const {
  return wait_until([&] { return figure(name) >= value; });
}

bool GatewayTest::logs(const std::string& text) const {
  return wait_until([&] { return gateway->process().output().find(text) != std::string::npos; });
}

}  // namespace seawall::test
