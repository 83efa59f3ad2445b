#include "loadtest/bench/protection.h"

#include "loadtest/harness/database.h"
#include "loadtest/harness/failure.h"
#include "loadtest/harness/figures.h"
#include "loadtest/harness/server.h"
#include "loadtest/statistics.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr size_t flood_batch = 1000;
constexpr std::string_view rules = R"(
[origin.shop]
url = 'sqlite:${SHOP}'
[[rule]]
match = 'filtered:*'
origin = 'shop'
rows = 'SELECT id FROM product'
filter = { max_lag = '1h' }
absent = { text = 'null' }
[[rule]]
match = '*'
[backend.options]
save = ''
)";

void print_row(std::string_view name, const std::string& value) {
  fmt::print("{:<34}{}\n", name, value);
  std::fflush(stdout);
}

std::string megabytes(size_t bytes) {
  return fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6);
}

/// One reader's hits, one after another, until `is_over`.
template <class IsOver>
std::string hit_latency(Client& client, IsOver is_over) {
  std::vector<double> micros;
  do {
    for (int read = 0; read < 100; ++read) {
      const auto start = Clock::now();
      if (client.run({"GET", "filtered:1"}) != "body") throw failure("a cached key missed");
      micros.push_back(Seconds(Clock::now() - start).count() * 1e6);
    }
  } while (!is_over());
  return fmt::format("p50 {:.0f} us, p99 {:.0f} us, longest {:.0f} us", quantile(micros, 0.5),
                     quantile(micros, 0.99), quantile(micros, 1));
}

/// Reads `count` keys that have no row, and says how resident memory went.
std::string flood(const Server& gateway, std::string_view prefix, size_t count) {
  Client client = gateway.connect();
  const size_t before = gateway.process().resident_bytes();
  size_t half_way = 0;
  for (size_t sent = 0; sent < count; sent += flood_batch) {
    std::string requests;
    for (size_t at = 1; at <= flood_batch; ++at) {
      requests += encode({"GET", fmt::format("{}{}", prefix, count + sent + at)});
    }
    client.send_bytes(requests);
    for (size_t at = 0; at < flood_batch; ++at) {
      if (client.read_bytes().starts_with('-')) throw failure("an absent key gave an error");
    }
    if (sent <= count / 2) half_way = gateway.process().resident_bytes();
  }
  return fmt::format("resident {} before, {} half-way, {} after", megabytes(before),
                     megabytes(half_way), megabytes(gateway.process().resident_bytes()));
}

}  // namespace

FilteredShop::FilteredShop(size_t ids) {
  Database(folder_ / "shop.db")
      .run(fmt::format("PRAGMA synchronous = OFF; CREATE TABLE product (id INTEGER PRIMARY KEY);"
                       "WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids "
                       "WHERE id < {}) INSERT INTO product SELECT id FROM ids",
                       ids));
}

Server FilteredShop::start_gateway(std::optional<int> core) const {
  Server gateway =
      loadtest::start_gateway({.command = {sibling_program("seawall")},
                               .environment = {"SHOP=" + (folder_ / "shop.db").string()},
                               .core = core},
                              std::string(rules));
  Client client = gateway.connect();
  if (!wait_until([&] { return figure(client, "filter_builds") > 0; }, 10min)) {
    throw failure("the filter does not load");
  }
  // A first filter that had to grow is built again at once, in its right size.
  if (!wait_until([&] { return figure(client, "filter_building") == 0; }, 10min)) {
    throw failure("the filter does not settle");
  }
  return gateway;
}

void run_protection_bench(size_t ids) {
  const FilteredShop shop(ids);
  const auto launched = Clock::now();
  const Server gateway = shop.start_gateway({});
  Client client = gateway.connect();
  const auto builds = [&] { return figure(client, "filter_builds"); };
  fmt::print("A bloom filter at 0.1% over {} ids in SQLite\n\n", ids);
  print_row("start to settled filter",
            fmt::format("{:.2f} s", Seconds(Clock::now() - launched).count()));

  client.run({"SET", "filtered:1", "body"});
  const auto quiet_until = Clock::now() + 500ms;
  print_row("hits", hit_latency(client, [&] { return Clock::now() > quiet_until; }));
  const size_t earlier_builds = builds();
  const auto asked = Clock::now();
  client.run({"SEAWALL", "REBUILD", "filtered:*"});
  print_row("hits during a rebuild",
            hit_latency(client, [&] { return builds() > earlier_builds; }));
  print_row("rebuild", fmt::format("{:.2f} s", Seconds(Clock::now() - asked).count()));
  const size_t bytes = figure(client, "filter_bytes");
  print_row("filter memory",
            fmt::format("{}, {:.1f} bits an id", megabytes(bytes),
                        8 * static_cast<double>(bytes) / static_cast<double>(ids)));
  print_row("as many absent keys, filtered", flood(gateway, "filtered:", ids));
  print_row("as many absent keys, no filter", flood(gateway, "plain:", ids));
}

}  // namespace seawall::loadtest
