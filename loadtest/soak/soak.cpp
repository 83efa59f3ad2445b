#include "loadtest/soak/soak.h"

#include <future>

#include "loadtest/harness/descriptors.h"
#include "loadtest/harness/failure.h"
#include "loadtest/soak/site.h"
#include "loadtest/soak/trend.h"
#include "loadtest/soak/visitor.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

constexpr size_t visitors = 8;
constexpr auto pause = 20ms;
constexpr auto round_time = 10s;
constexpr double megabyte = 1 << 20;
constexpr double slack_megabytes = 1;
constexpr double slack_descriptors = 4;

struct Visit {
  Tally tally;
  size_t failures = 0;
  Clock::duration longest{};
};

struct Levels {
  std::vector<double> megabytes;
  std::vector<double> descriptors;
};

/// Acts until `stop`, and then until everything works again. A failure is printed, and the visitor
/// goes on with new connections, since the old ones may be out of step.
Visit visit(uint16_t port, size_t number, const std::stop_token& stop) {
  Visit outcome;
  for (bool done = false; !done; number += visitors) {
    Visitor visitor(port, number);
    try {
      while (!stop.stop_requested()) {
        const auto start = Clock::now();
        visitor.act();
        outcome.longest = std::max(outcome.longest, Clock::now() - start);
        std::this_thread::sleep_for(pause);
      }
      done = true;
      if (!wait_until([&] { return visitor.act_in_every_way(); })) {
        throw failure("errors go on after the last fault");
      }
    } catch (const std::runtime_error& error) {
      ++outcome.failures;
      fmt::print("FAILED: {}\n", error.what());
    }
    outcome.tally += visitor.tally();
  }
  return outcome;
}

/// Gives the levels of each survivor, as they were at the end of each round.
std::vector<Levels> play_rounds(Site& site, size_t rounds) {
  const std::vector<Site::Member> members = site.survivors();
  std::vector<Levels> levels(members.size());
  for (size_t round = 0; round < rounds; ++round) {
    const auto end = Clock::now() + round_time;
    const std::string_view fault = site.disturb(round);
    std::this_thread::sleep_until(end);
    fmt::print("{:>4}/{} {:<44}", round + 1, rounds, fault);
    for (size_t at = 0; at < members.size(); ++at) {
      Process& process = members[at].server.process();
      if (!process.running())
        throw failure("the {} ended:\n{}", members[at].name, process.output());
      levels[at].megabytes.push_back(static_cast<double>(process.resident_bytes()) / megabyte);
      levels[at].descriptors.push_back(static_cast<double>(open_descriptors(process)));
      fmt::print("  {} {:5.1f} MB {:3} fds", members[at].name, levels[at].megabytes.back(),
                 levels[at].descriptors.back());
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
  return levels;
}

bool report_visits(std::vector<std::future<Visit>>& visits) {
  Visit all;
  for (auto& future : visits) {
    const Visit one = future.get();
    all.tally += one.tally;
    all.failures += one.failures;
    all.longest = std::max(all.longest, one.longest);
  }
  fmt::print("\n{} replies checked, {} connections dropped mid-request, longest action {:.1f} s\n",
             all.tally.replies, all.tally.dropped_connections,
             std::chrono::duration<double>(all.longest).count());
  for (const auto& [cause, count] : all.tally.errors) fmt::print("{:>8} {}\n", count, cause);
  fmt::print("{} wrong replies, hangs or closed connections\n", all.failures);
  return all.failures == 0;
}

bool report_level(const std::string& what, const std::vector<double>& samples, double slack) {
  const Trend trend(samples);
  fmt::print("{:<24}{:>7.1f} in the second quarter,{:>7.1f} in the last: {}\n", what, trend.early,
             trend.late, trend.is_flat(slack) ? "flat" : "GROWS");
  return trend.is_flat(slack);
}

}  // namespace

bool run_soak(double minutes) {
  Site site;
  std::stop_source stop;
  std::vector<std::future<Visit>> visits;
  while (visits.size() < visitors) {
    visits.push_back(std::async(std::launch::async, visit, site.gateway().port(), visits.size(),
                                stop.get_token()));
  }
  std::vector<Levels> levels;
  try {
    levels = play_rounds(site, static_cast<size_t>(minutes * 60s / round_time));
  } catch (const std::exception&) {
    stop.request_stop();
    throw;
  }
  stop.request_stop();

  bool holds = report_visits(visits);
  const std::vector<Site::Member> members = site.survivors();
  for (size_t at = 0; at < members.size(); ++at) {
    holds &= report_level(members[at].name + ", MB", levels[at].megabytes, slack_megabytes);
    holds &=
        report_level(members[at].name + ", descriptors", levels[at].descriptors, slack_descriptors);
  }
  return holds;
}

}  // namespace seawall::loadtest
