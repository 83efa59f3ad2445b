#include "loadtest/drill/stage.h"

#include <atomic>
#include <csignal>
#include <future>
#include <random>

#include "loadtest/harness/failure.h"
#include "loadtest/statistics.h"

namespace seawall::loadtest {
namespace {

using Seconds = std::chrono::duration<double>;

std::atomic<bool> interrupted = false;

/// What the readers of one scenario share.
struct Scene {
  const Scenario& scenario;
  Clock::time_point end;
  std::atomic<bool> updated = false;
  std::atomic<size_t> bad_reads = 0;

  void read(Application& application, size_t id) {
    const bool must_be_new = updated;
    const std::optional<std::string> body = application.read(id);
    const std::string first = id <= Shop::products ? Shop::body_of(id) : std::string(cached_null);
    const bool is_new =
        scenario.event == Scenario::Event::update && body == Shop::body_of(id, true);
    if (body && body != first && !is_new) throw failure("product {} was read as {}", id, *body);
    if (!body || (must_be_new && !is_new)) ++bad_reads;
  }
};

/// Gives the time that each read took.
std::vector<double> read_on(Application& application, Scene& scene, size_t seed) {
  const Scenario& scenario = scene.scenario;
  std::mt19937_64 random(seed);
  std::uniform_int_distribution<size_t> id(scenario.first_id, scenario.last_id);
  std::uniform_real_distribution<double> pause_share(0, 2);
  std::vector<double> times;
  while (times.size() < scenario.reads && Clock::now() < scene.end) {
    if (interrupted) throw failure("interrupted");
    std::this_thread::sleep_for(scenario.pause * pause_share(random));
    const auto start = Clock::now();
    scene.read(application, id(random));
    times.push_back(Seconds(Clock::now() - start).count());
  }
  return times;
}

}  // namespace

Outcome stage(const Scenario& scenario, const Endpoint& cache, Shop& shop,
              const std::function<void()>& kill_backend) {
  Application writer(cache, shop, scenario.ttl, false);
  std::vector<Application> applications;
  while (applications.size() < scenario.readers) {
    applications.emplace_back(cache, shop, scenario.ttl, scenario.is_outage());
  }
  for (size_t id = scenario.first_id; scenario.starts_cached && id <= scenario.last_id; ++id) {
    writer.store(id, Shop::body_of(id));
  }

  Scene scene{scenario, Clock::now() + scenario.duration};
  std::vector<std::future<std::vector<double>>> readers;
  readers.reserve(applications.size());
  for (Application& application : applications) {
    readers.push_back(std::async(std::launch::async, read_on, std::ref(application),
                                 std::ref(scene), readers.size()));
  }
  std::this_thread::sleep_for(scenario.event_after);
  if (scenario.event == Scenario::Event::origin_outage) shop.break_down();
  if (scenario.event == Scenario::Event::backend_outage) kill_backend();
  if (scenario.event == Scenario::Event::update) {
    for (size_t id = scenario.first_id; id <= scenario.last_id; ++id) writer.update(id);
    scene.updated = true;
  }

  std::vector<double> times;
  for (auto& reader : readers) {
    for (const double time : reader.get()) times.push_back(time);
  }
  return {times.size(), scene.bad_reads, quantile(times, 0.99), shop.load()};
}

void end_stages_on_signal() {
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int /*number*/) { interrupted = true; });
  }
}

}  // namespace seawall::loadtest
