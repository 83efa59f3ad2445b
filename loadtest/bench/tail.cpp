#include "loadtest/bench/tail.h"

#include <functional>

#include "loadtest/bench/protection.h"
#include "loadtest/bench/replies.h"
#include "loadtest/bench/requests.h"
#include "loadtest/bench/sides.h"
#include "loadtest/harness/failure.h"
#include "loadtest/statistics.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;
using Micros = std::chrono::duration<double, std::micro>;

constexpr size_t reads_a_second = 20'000;
constexpr size_t writes_a_second = 400'000;
constexpr size_t writes_a_batch = 50;
constexpr size_t read_keys = 1000;

/// Sends on a schedule, whether or not the server keeps up. A latency counts from the time when
/// the request was due, so a stall is charged to every request that it delays.
class Metronome {
 public:
  /// `next(number, bytes)` appends the request of that number.
  Metronome(const Server& server, size_t rate, size_t batch, size_t total,
            std::function<void(size_t, std::string&)> next)
      : client_(server.connect()),
        gap_(Micros(1s) * batch / rate),
        batch_(batch),
        total_(total),
        next_(std::move(next)) {}

  void step() {
    while (made_ < total_ && due(made_) <= Clock::now()) next_(made_++, output_);
    const ssize_t sent = output_.empty() ? 0 : client_.socket().send(output_);
    output_.erase(0, std::max<ssize_t>(sent, 0));
    if (latencies.size() == made_) return;
    std::array<char, 16384> chunk;
    const ssize_t size = client_.socket().receive(chunk);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) throw failure("the server closed a connection");
    std::string_view unread = input_.append(chunk.data(), size);
    const Result<size_t> replies = counter_.take(unread);
    if (!replies.ok()) throw failure("{}", replies.message());
    input_.erase(0, input_.size() - unread.size());
    const auto now = Clock::now();
    for (size_t left = *replies; left > 0; --left) {
      latencies.push_back(Micros(now - due(latencies.size())).count());
    }
  }
  /// Sends no more than it has made.
  void stop() { total_ = made_; }
  bool is_done() const { return latencies.size() == total_; }

  std::vector<double> latencies;

 private:
  Clock::time_point due(size_t number) const {
    const size_t batches = number / batch_;
    return start_ + std::chrono::duration_cast<Clock::duration>(gap_ * batches);
  }

  Client client_;
  Micros gap_;
  size_t batch_;
  size_t total_;
  std::function<void(size_t, std::string&)> next_;
  Clock::time_point start_ = Clock::now();
  size_t made_ = 0;
  std::string output_;
  std::string input_;
  ReplyCounter counter_;
};

/// The latencies of the reads until `is_over`, which must never wait.
std::vector<double> read_until(const Server& server, const std::function<bool()>& is_over) {
  Requests reads({{"GET {key}"}}, read_keys, 0);
  Metronome reader(server, reads_a_second, 1, SIZE_MAX,
                   [&](size_t /*number*/, std::string& bytes) { reads.append(1, bytes); });
  while (!is_over()) reader.step();
  for (reader.stop(); !reader.is_done();) reader.step();
  return std::move(reader.latencies);
}

/// The latencies of the reads while `command` runs on the keys from `first` to below `end`.
std::vector<double> read_while_writing(const Server& server, std::string_view command, size_t first,
                                       size_t end) {
  Requests writes({{command}}, end, workloads().front().value_bytes);
  Metronome writer(
      server, writes_a_second, writes_a_batch, end - first,
      [&](size_t number, std::string& bytes) { writes.append_cycle_for(first + number, bytes); });
  return read_until(server, [&] {
    writer.step();
    return writer.is_done();
  });
}

/// The latencies of the reads from `command` until an INFO section has `wanted`.
std::vector<double> read_after(const Server& server, const Command& command,
                               const std::string& section, const std::string& wanted) {
  Client client = server.connect();
  client.send(command);
  std::optional<Clock::time_point> ask_at;
  return read_until(server, [&] {
    if (ask_at && Clock::now() >= *ask_at) {
      client.send({"INFO", section});
      ask_at.reset();
    }
    if (ask_at || !client.hears_within(0ms)) return false;
    const Reply reply = client.read();
    if (reply.is_error()) throw failure("{}", reply.text);
    ask_at = Clock::now() + 100ms;
    return reply.text.find(wanted) != std::string::npos;
  });
}

using Row = std::pair<std::string_view, std::vector<double>>;

std::vector<Row> go_through_events(const Server& server, size_t keys, bool has_filter) {
  std::vector<Row> rows;
  const size_t end = read_keys + keys;
  Client client = server.connect();
  Requests first({{"SET {key} {value}"}}, read_keys, workloads().front().value_bytes);
  for (uint32_t key = 0; key < read_keys; ++key) {
    std::string bytes;
    first.append_cycle_for(key, bytes);
    client.send_bytes(bytes);
    client.read();
  }
  const auto calm_until = Clock::now() + 1s;
  rows.emplace_back("nothing", read_until(server, [&] { return Clock::now() > calm_until; }));
  rows.emplace_back("the table grows",
                    read_while_writing(server, "SET {key} {value}", read_keys, end));
  rows.emplace_back("a snapshot",
                    read_after(server, {"BGSAVE"}, "persistence", "rdb_bgsave_in_progress:0"));

  const auto deadline = std::chrono::system_clock::now() + 1000ms * keys / writes_a_second + 300ms;
  const std::string expire = fmt::format("PEXPIREAT {{key}} {}", deadline.time_since_epoch() / 1ms);
  read_while_writing(server, expire, read_keys, end);
  std::this_thread::sleep_until(deadline - 20ms);
  rows.emplace_back("all keys expire at once",
                    read_after(server, {"PING"}, "keyspace", fmt::format("keys={},", read_keys)));
  if (has_filter) {
    rows.emplace_back("a filter is rebuilt",
                      read_after(server, {"SEAWALL", "REBUILD", "filtered:*"}, "protection",
                                 "filter_building=0"));
  }
  return rows;
}

}  // namespace

void run_tail_bench(BenchOptions options) {
  std::erase_if(options.sides, [](auto& side) { return side != "valkey" && side != "redis"; });
  const std::vector<int> cores = usable_cores();
  Sides sides = find_sides(options, cores.front());
  pin_to_core(cores.back());
  const FilteredShop shop(options.keys);
  const auto gateway = [&](const std::string& name, const std::string& disable_thp) {
    return Side{name, Side::Role::ours, [&, disable_thp](const Setup&) {
                  Server server = shop.start_gateway(cores.front());
                  server.connect().run({"CONFIG", "SET", "disable-thp", disable_thp});
                  return server;
                }};
  };
  sides.found.insert(sides.found.begin(),
                     {gateway("gateway", "no"), gateway("gateway, disable-thp yes", "yes")});
  for (const std::string& side : sides.missing) fmt::print("Not found: {}\n", side);
  fmt::print("{} reads a second beside {} keys, each server on one core. Microseconds.\n",
             reads_a_second, options.keys);
  for (const Side& side : sides.found) {
    std::vector<std::vector<Row>> rounds;
    while (rounds.size() < options.rounds) {
      rounds.push_back(
          go_through_events(side.start({}), options.keys, side.role == Side::Role::ours));
    }
    fmt::print("\n{:<28}{:>9}{:>9}{:>9}{:>9}\n", side.name, "p50", "p99.9", "longest", "reads");
    for (size_t event = 0; event < rounds.front().size(); ++event) {
      const auto median = [&](auto figure) {
        std::vector<double> figures;
        figures.reserve(rounds.size());
        for (const auto& rows : rounds) figures.push_back(figure(rows[event].second));
        return quantile(figures, 0.5);
      };
      fmt::print("  {:<26}", rounds.front()[event].first);
      for (const double share : {0.5, 0.999, 1.0}) {
        fmt::print("{:>9.0f}", median([&](const auto& all) { return quantile(all, share); }));
      }
      fmt::print("{:>9.0f}\n", median([](const auto& all) { return all.size(); }));
    }
  }
}

}  // namespace seawall::loadtest
