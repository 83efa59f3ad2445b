#include <regex>

#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {
namespace {

using Admin = OperationsTest;
INSTANTIATE_TEST_SUITE_P(On, Admin, one_backend(), backend_name);

TEST_P(Admin, MetricsCountByRuleAndCauseAndNameNoKey) {
  run(rule_on("p:*", shop(10) + "id = 'integer'\nfilter = {}\nload = { ttl = '1h' }") +
      rule_on("p:*") + "[[rule]]\nmatch = \"a\\\"b\\\\\\\\\\n*\"\ndb = 2");
  Client client = connect();
  for (const char* key : {"p:1", "p:1", "p:1", "p:secret", "p:98765", "p:98766", "session"}) {
    client.run({"get", key});
  }
  EXPECT_EQ(metric(R"(hits_total{rule="p:*"})"), 2);
  EXPECT_EQ(metric(R"(misses_total{rule="p:*"})"), 4);
  EXPECT_EQ(metric(R"(loads_total{rule="p:*"})"), 1);
  EXPECT_EQ(metric(R"(filter_rejections_total{rule="p:*"})"), 2);
  EXPECT_EQ(metric(R"(loads_saved_total{rule="p:*",cause="filter"})"), 2);
  EXPECT_EQ(metric(R"(loads_saved_total{rule="p:*",cause="id_check"})"), 1);
  EXPECT_EQ(metric(R"(hits_total{rule="a\"b\\\\\n*",db="2"})"), 0);
  EXPECT_GE(metric(R"(origin_latency_seconds_bucket{origin="shop",le="+Inf"})"), 3);
  EXPECT_GT(metric("resident_memory_bytes"), 1e6);
  EXPECT_TRUE(wait_until([&] { return metric("store_memory_bytes") > 0; }));
  EXPECT_GT(metric("backend_latency_seconds_count"), 0);

  const std::string text = http("/metrics").body;
  EXPECT_THAT(text, Not(testing::ContainsRegex("secret|p:98765|session")));
  const auto checked = run_to_end(
      {.command = {"sh", "-c", "promtool check metrics <\"$0\"", folder.write("metrics", text)}});
  EXPECT_EQ(checked.exit_code, 0) << checked.output;
}

TEST_P(Admin, IsNotReadyWhileItWarms) {
  const std::string rule = shop(1000) + "load = { ttl = '1h' }\n";
  launch(rule_on("p:*", rule + "warm = { ids = 'SELECT id FROM product', rate = 1 }"));
  EXPECT_EQ(http("/readyz").status, 503);
  EXPECT_EQ(http("/readyz").body, "not ready: warming\n");
  EXPECT_EQ(http("/healthz").status, 200);
  EXPECT_TRUE(wait_until([&] { return figure("warming_planned") == 1000; }));
}

TEST_P(Admin, OnlyReadsAndRefusesAForeignHost) {
  run("");
  for (const char* method : {"POST", "PUT", "DELETE", "PATCH"}) {
    EXPECT_EQ(http("/metrics", "Content-Length: 0\r\n", method).status, 405) << method;
  }
  for (const char* host : {"localhost", "LocalHost:80", "127.0.0.1:7380", "[::1]", "[::1]:7380"}) {
    EXPECT_EQ(http("/", fmt::format("Host: {}\r\n", host)).status, 200) << host;
  }
  for (const char* host : {"shop.example", "127.0.0.1.example:7380", "localhost.example", ""}) {
    EXPECT_EQ(http("/metrics", fmt::format("Host: {}\r\n", host)).status, 403) << host;
  }
  EXPECT_EQ(http("/", "", "HEAD").body, "");
  EXPECT_THAT(http("/").headers, HasSubstr("Content-Security-Policy: default-src 'none'"));
  EXPECT_EQ(http("/api/explain?db=x&key=k").status, 400);
  EXPECT_THAT(http("/api/explain?key=a%00b+%26c").body, HasSubstr(R"(b &c")"));
}

TEST_P(Admin, WhatShowsKeysNeedsThePasswordOfAUserWhoMaySeeThem) {
  folder.write("users.acl",
               "user ops on >a:b +@admin\nuser app on >pw ~* +@read\nuser open on nopass +@all\n");
  run(rule_on("p:*"), "password = 'sesame'\naclfile = 'users.acl'");
  connect().pipeline({{"auth", "sesame"}, {"get", "p:private"}});
  const auto as = [](const char* login) { return fmt::format("Authorization: {}\r\n", login); };
  for (const char* path : {"/", "/api/status", "/api/hotkeys", "/api/explain?key=p:1"}) {
    EXPECT_EQ(http(path).status, 401) << path;
    EXPECT_EQ(http(path, as("Bearer sesam")).status, 401) << path;
    EXPECT_EQ(http(path, as("Basic =")).status, 401) << path;
    EXPECT_EQ(http(path, as("Basic b3Blbjp4")).status, 401) << "open:x " << path;
    EXPECT_EQ(http(path, as("Basic YXBwOnB3")).status, 403) << "app:pw " << path;
    EXPECT_EQ(http(path, as("Basic b3BzOmE6Yg==")).status, 200) << "ops:a:b " << path;
    EXPECT_EQ(http(path, as("Basic OnNlc2FtZQ==")).status, 200) << ":sesame " << path;
  }
  EXPECT_THAT(http("/api/hotkeys", as("Bearer sesame")).body, HasSubstr("p:private"));
  EXPECT_EQ(http("/metrics").status, 200);
}

TEST_P(Admin, OffLoopbackAllButTheProbesNeedsThePassword) {
  const Server open = start_gateway(
      fmt::format("[gateway]\npassword = 'sesame'\n[admin]\nlisten = '0.0.0.0:{}'", admin_port));
  EXPECT_EQ(http("/healthz", "Host: gateway.example\r\n").status, 200);
  EXPECT_EQ(http("/metrics").status, 401);
  EXPECT_EQ(http("/metrics", "Host: gateway.example\r\nAuthorization: Bearer sesame\r\n").status,
            200);
}

TEST_P(Admin, ThePageShowsKeysAsTextAndAsksNobodyElse) {
  const std::string key = R"(p:<img src=x onerror="document.title='run'"></button><b>&amp;)";
  run(rule_on("p:*", shop(10) + "filter = {}\nload = { ttl = '1h' }\nwarm = { ids = 'SELECT 1' }") +
          rule_on("<i>:*", "mode = 'shadow'"),
      "password = 'sesame'");
  connect().pipeline({{"auth", "sesame"}, {"get", key}, {"get", key}, {"get", "p:2"}});
  const auto browser = loadtest::find_program("chromium");
  ASSERT_TRUE(browser) << "chromium is not on PATH";
  const auto [exit_code, output] =
      run_to_end({.command = {"node", source_folder() / "tests/system/operations/page.js",
                              browser.value_or(""), std::to_string(admin_port), key},
                  .environment = {"NODE_PATH=" + built("clients/node_modules")}});
  EXPECT_EQ(exit_code, 0) << output;
}

using RemoteAdmin = OperationsTest;
INSTANTIATE_TEST_SUITE_P(On, RemoteAdmin, testing::Values(BackendKind::standalone), backend_name);

TEST_P(RemoteAdmin, ReportsTheBackendsHealthAndItsReplicasLag) {
  backend = start_backend(BackendKind::standalone, 1);
  run("");
  const std::string replica = fmt::format(R"({{node="127.0.0.1:{}"}})", backend->node(1).port());
  EXPECT_TRUE(wait_until([&] { return metric("replica_lag_bytes" + replica) == 0; }));
  EXPECT_GT(metric("backend_latency_seconds_sum"), 0);

  backend->node(1).process().signal(SIGSTOP);
  connect().run({"set", "k", std::string(1000, 'x')});
  EXPECT_TRUE(wait_until([&] { return metric("replica_lag_seconds" + replica) > 0.2; }));

  backend->node(0).process().stop(SIGKILL);
  EXPECT_TRUE(readiness_becomes("not ready: no backend\n"));
  EXPECT_EQ(http("/healthz").status, 200);
  backend->node(0).restart();
  EXPECT_TRUE(readiness_becomes("ready\n"));
}

TEST_P(RemoteAdmin, TheManualNamesEveryMetricAndTheAlertsOnlyThose) {
  const auto names_in = [](const std::string& text) {
    const std::regex name(R"(seawall_(\w+?)(_bucket|_sum|_count)?\b)");
    std::set<std::string> names;
    for (std::sregex_iterator at(text.begin(), text.end(), name); at != std::sregex_iterator();
         ++at) {
      names.insert((*at)[1]);
    }
    return names;
  };
  // Between them, the two gateways have every kind of series.
  backend = start_backend(BackendKind::standalone, 1);
  run(rule_on("p:*", shop(1) + "filter = {}\nload = { ttl = '1h' }\nwarm = { ids = 'SELECT 1' }") +
          rule_on("s:*", "mode = 'shadow'"),
      "rate_limit = 1000");
  connect().run({"ping"});
  ASSERT_TRUE(
      wait_until([&] { return names_in(http("/metrics").body).contains("replica_lag_bytes"); }));
  std::string served = http("/metrics").body;
  gateway.reset();
  backend.reset();
  origin_url = "postgresql:///shop?host=" + folder.path().string();
  launch(rule_on("p:*", "origin = 'shop'\nfeed = { table = 't', publication = 'p' }"));
  served += http("/metrics").body;

  const std::string alerts = source_folder() / "conf/alerts.yml";
  EXPECT_EQ(names_in(served), names_in(read_file(source_folder() / "docs/operations.md")));
  EXPECT_THAT(names_in(read_file(alerts)), testing::IsSubsetOf(names_in(served)));
  const auto checked = run_to_end({.command = {"promtool", "check", "rules", alerts}});
  EXPECT_EQ(checked.exit_code, 0) << checked.output;
}

}  // namespace
}  // namespace seawall::test
