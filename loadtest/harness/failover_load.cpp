#include "loadtest/harness/failover_load.h"

#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

constexpr size_t clients = 4;
constexpr size_t warm_up_requests = 50;
constexpr size_t closing_requests = 50;
constexpr auto between_requests = 1ms;
constexpr auto longest_failover = 60s;
/// Its slot is 3300, which is the first shard's.
constexpr std::string_view tag = "{b}";

struct Tally {
  size_t requests = 0;
  size_t failed = 0;
  std::vector<size_t> confirmed;
  Clock::time_point resumed;
};

struct Run {
  const Server& gateway;
  std::atomic<size_t> warm = 0;
  /// When the primary was known to have stopped.
  std::atomic<Clock::time_point> struck = Clock::time_point::max();
};

std::string list_of(size_t writer) { return fmt::format("{}list:{}", tag, writer); }

/// Sends `request(0)`, `request(1)` and so on, until enough have succeeded since the signal.
Tally keep_sending(Run& run, const std::function<Command(size_t)>& request) {
  Client client = run.gateway.connect();
  Tally tally;
  for (size_t since = 0; since < closing_requests; ++tally.requests) {
    const auto sent = Clock::now();
    const Reply reply = client.run(request(tally.requests));
    if (reply.is_error() || reply.is_null()) {
      ++tally.failed;
    } else {
      tally.confirmed.push_back(tally.requests);
      if (sent > run.struck.load() && since++ == 0) tally.resumed = Clock::now();
    }
    run.warm += tally.requests == warm_up_requests;
    if (sent - longest_failover > run.struck.load()) throw failure("no failover: {}", reply.text);
    std::this_thread::sleep_for(between_requests);
  }
  return tally;
}

/// Stores the readers' key, and waits until it has reached the replicas.
void prepare(RemoteBackend& backend, const Server& gateway, const std::string& key) {
  Client primary = backend.node(0).connect();
  const auto is_ready = [&] {
    const std::string replicas = std::to_string(primary.run({"ROLE"})[2].items.size());
    return primary.run({"SET", key, "value"}) == "OK" &&
           primary.run({"WAIT", replicas, "1000"}).str() == replicas &&
           gateway.connect().run({"GET", key}) == "value";
  };
  if (!wait_until(is_ready)) throw failure("the backend never takes a write");
}

void check_list(const Reply& list, const Tally& writer, FailoverOutcome& outcome) {
  if (list.is_error()) throw failure("LRANGE: {}", list.text);
  std::map<size_t, size_t> applied;
  for (const wire::Value& item : list.items)
    outcome.doubled += ++applied[std::stoul(item.text)] == 2;
  for (const size_t number : writer.confirmed) outcome.lost += !applied.contains(number);
}

}  // namespace

FailoverOutcome fail_over_under_load(RemoteBackend& backend, const Server& gateway, int signal) {
  const std::string key = fmt::format("{}read", tag);
  prepare(backend, gateway, key);
  Run run{gateway};
  std::vector<std::future<Tally>> readers;
  std::vector<std::future<Tally>> writers;
  for (size_t client = 0; client < clients; ++client) {
    readers.push_back(
        std::async(std::launch::async, keep_sending, std::ref(run), [&key](size_t /*number*/) {
          return Command{"GET", key};
        }));
    writers.push_back(
        std::async(std::launch::async, keep_sending, std::ref(run), [client](size_t number) {
          return Command{"RPUSH", list_of(client), std::to_string(number)};
        }));
  }
  // If one has thrown instead, its future tells why.
  std::ignore = wait_until([&run] { return run.warm == 2 * clients; });
  const auto signalled = Clock::now();
  Process& primary = backend.node(0).process();
  primary.signal(signal);
  siginfo_t change{};
  ::waitid(P_PID, primary.pid(), &change, WEXITED | WSTOPPED | WNOWAIT);
  run.struck = Clock::now();

  FailoverOutcome outcome;
  for (size_t client = 0; client < clients; ++client) {
    const Tally reader = readers[client].get();
    const Tally writer = writers[client].get();
    outcome.reads += reader.requests;
    outcome.failed_reads += reader.failed;
    outcome.writes += writer.requests;
    outcome.failed_writes += writer.failed;
    outcome.without_writes =
        std::max<std::chrono::duration<double>>(outcome.without_writes, writer.resumed - signalled);
    check_list(gateway.connect().run({"LRANGE", list_of(client), "0", "-1"}), writer, outcome);
  }
  return outcome;
}

}  // namespace seawall::loadtest
