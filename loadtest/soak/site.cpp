#include "loadtest/soak/site.h"

#include "loadtest/harness/failure.h"
#include "loadtest/soak/visitor.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

constexpr size_t shards = RemoteBackend::cluster_shards;
constexpr size_t spared_shard = shards - 1;
/// Long enough for a failover, and for queries to time out.
constexpr auto outage = 3s;

constexpr std::string_view rules = R"(
[[rule]]
match = "aside:*"
jitter = 0.1
max_wait = "300ms"
near_cache = true
absent = { text = "null" }
id = "integer"
origin = "shop"
rows = "SELECT id FROM product"
filter = { kind = "cuckoo", rebuild = "30s" }

[[rule]]
match = "through:*"
jitter = 0.1
id = "integer"
origin = "shop"
rows = "SELECT id, body FROM product"
load = { ttl = "20s", stale_if_error = "1m" }
filter = { kind = "bloom" }
feed = { publication = "seawall", table = "product" }
)";

}  // namespace

Site::Site()
    : cluster_(RemoteBackend::Shape::cluster, 1, {{sibling_program("seawall-node")}}),
      gateway_(start_gateway({{sibling_program("seawall")}}, set_up())) {}

std::string Site::set_up() {
  database_.run(fmt::format(
      "CREATE TABLE product (id bigint PRIMARY KEY, body text NOT NULL);"
      "INSERT INTO product SELECT n, 'through:' || n || '=' FROM generate_series(1, {}) n;"
      "CREATE PUBLICATION seawall FOR TABLE product",
      soak_rows));
  return fmt::format("{}timeout = '3s'\n[origin.shop]\nurl = '{}'\n{}", cluster_.toml(),
                     database_.url(), rules);
}

std::vector<Site::Member> Site::survivors() {
  return {{"gateway", gateway_},
          {"primary", cluster_.node(spared_shard)},
          {"replica", cluster_.node(shards + spared_shard)}};
}

std::string_view Site::disturb(size_t round) {
  constexpr size_t kinds = 6;
  // Both nodes of a shard take their turn, so each is hit as a primary and as a replica.
  const size_t turn = round / kinds;
  Server& node = cluster_.node(turn % spared_shard + (turn / spared_shard % 2) * shards);
  switch (round % kinds) {
    case 0:
      node.process().stop(SIGKILL);
      std::this_thread::sleep_for(outage);
      node.restart();
      return "a node killed";
    case 1:
      database_.signal(SIGKILL);
      std::this_thread::sleep_for(outage);
      database_.start();
      return "the database killed";
    case 2:
      database_.run("UPDATE product SET body = 'through:' || id || '=' || now() WHERE id % 10 = 0");
      reload();
      return "rows changed and rules reloaded";
    case 3:
      node.process().signal(SIGSTOP);
      std::this_thread::sleep_for(outage);
      node.process().signal(SIGCONT);
      return "a node frozen";
    case 4:
      database_.signal(SIGSTOP);
      reload();
      std::this_thread::sleep_for(outage);
      database_.signal(SIGCONT);
      return "the database frozen and rules reloaded";
    default:
      for (const Server& each : cluster_.nodes()) {
        each.connect().pipeline(
            {{"CLIENT", "KILL", "TYPE", "normal"}, {"CLIENT", "KILL", "TYPE", "pubsub"}});
      }
      return "the gateway's connections to the nodes cut";
  }
}

void Site::reload() {
  constexpr std::string_view setting = "jitter = 0.";
  std::string toml = read_file(gateway_.folder() / "seawall.toml");
  for (size_t at = 0; (at = toml.find(setting, at)) != std::string::npos;) {
    at += setting.size();
    toml[at] = toml[at] == '1' ? '2' : '1';
  }
  gateway_.folder().write("seawall.toml", toml);
  const Reply reply = gateway_.connect().run({"SEAWALL", "RELOAD"});
  if (reply != "OK") throw failure("the reload gave {}", reply.str());
}

}  // namespace seawall::loadtest
