#include "loadtest/drill/scenarios.h"

#include <array>

#include "loadtest/drill/shop.h"

namespace seawall::loadtest {

std::span<const Scenario> scenarios() {
  using namespace std::chrono_literals;
  static constexpr std::array table = {
      Scenario{.name = "penetration",
               .story = "200 readers ask for 10,000 ids that do not exist",
               .protection = "filter = { kind = 'bloom' }\n"
                             "absent = { text = 'null' }\n",
               .first_id = Shop::products + 1,
               .last_id = 2'000'000'000,
               .ttl = 60s,
               .query_time = 5ms,
               .reads = 50},
      Scenario{.name = "breakdown",
               .story = "200 readers share one hot key with a TTL of 1 s, for 5 s",
               .ttl = 1s,
               .query_time = 20ms,
               .duration = 5s,
               .pause = 20ms},
      Scenario{.name = "avalanche",
               .story = "1,000 keys that were stored together expire under 200 readers",
               .protection = "jitter = 0.3\n"
                             "max_misses = 16\n",
               .last_id = 1000,
               .starts_cached = true,
               .ttl = 5s,
               .query_time = 5ms,
               .duration = 6500ms,
               .pause = 20ms},
      Scenario{.name = "stale-fill",
               .story = "8 readers load a row that a writer updates meanwhile, deleting its key",
               .readers = 8,
               .ttl = 60s,
               .query_time = 200ms,
               .duration = 2s,
               .pause = 20ms,
               .event = Scenario::Event::update,
               .event_after = 140ms},
      Scenario{
          .name = "origin-down",
          .story = "the database fails after 1 s, under 50 readers of 50 keys with a TTL of 1 s",
          .protection = "load = { ttl = '1s', stale_if_error = '5m' }\n",
          .readers = 50,
          .last_id = 50,
          .ttl = 1s,
          .query_time = 5ms,
          .duration = 3s,
          .pause = 20ms,
          .event = Scenario::Event::origin_outage,
          .event_after = 1s},
      Scenario{.name = "backend-down",
               .story = "the cache's server dies after 1 s, under 200 readers of 20 keys",
               .last_id = 20,
               .starts_cached = true,
               .ttl = 60s,
               .query_time = 5ms,
               .duration = 3s,
               .pause = 20ms,
               .event = Scenario::Event::backend_outage,
               .event_after = 1s},
  };
  return table;
}

}  // namespace seawall::loadtest
