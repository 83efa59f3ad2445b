#include "loadtest/drill/stage.h"

#include <future>
#include <random>

#include "loadtest/drill/application.h"
#include "loadtest/statistics.h"

namespace seawall::loadtest {
namespace {

using Seconds = std::chrono::duration<double>;

/// Gives the time that each read took.
std::vector<double> read_on(Application& application, const Scenario& scenario, size_t seed,
                            Clock::time_point end) {
  std::mt19937_64 random(seed);
  std::uniform_int_distribution<size_t> id(scenario.first_id, scenario.last_id);
  std::uniform_real_distribution<double> pause_share(0, 2);
  std::vector<double> times;
  while (times.size() < scenario.reads && Clock::now() < end) {
    std::this_thread::sleep_for(scenario.pause * pause_share(random));
    const auto start = Clock::now();
    application.read(id(random));
    times.push_back(Seconds(Clock::now() - start).count());
  }
  return times;
}

}  // namespace

Outcome stage(const Scenario& scenario, uint16_t port, Shop& shop) {
  std::vector<Application> applications;
  while (applications.size() < scenario.readers)
    applications.emplace_back(port, shop, scenario.ttl);
  for (size_t id = scenario.first_id; scenario.starts_cached && id <= scenario.last_id; ++id) {
    applications[0].store(id, Shop::body_of(id));
  }

  const auto end = Clock::now() + scenario.duration;
  std::vector<std::future<std::vector<double>>> readers;
  readers.reserve(applications.size());
  for (Application& application : applications) {
    readers.push_back(std::async(std::launch::async, read_on, std::ref(application),
                                 std::cref(scenario), readers.size(), end));
  }
  std::vector<double> times;
  for (auto& reader : readers) {
    for (const double time : reader.get()) times.push_back(time);
  }
  return {times.size(), quantile(times, 0.99), shop.load()};
}

}  // namespace seawall::loadtest
