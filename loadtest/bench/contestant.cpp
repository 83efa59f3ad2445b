#include "loadtest/bench/contestant.h"

#include "loadtest/bench/generator.h"
#include "loadtest/harness/failure.h"
#include "loadtest/statistics.h"
#include "wire/text.h"

namespace seawall::loadtest {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr size_t usual_max_clients = 10'000;
constexpr size_t listeners = 4;
constexpr size_t preparation_batch_bytes = 32 << 10;
constexpr double warm_up_share = 0.1;

Reply checked(Reply reply) {
  if (reply.is_error()) throw failure("a reply is {}", reply.text);
  return reply;
}

Client connect_and_send(const Server& server, std::string_view command) {
  Client client = server.connect();
  if (!command.empty()) checked(client.run(wire::split_words(command).value()));
  return client;
}

/// The kernel books a running thread's time only at its tick, but a sleeping one's exactly.
std::chrono::nanoseconds settled_cpu_time(const Server& server) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return server.process().cpu_time();
}

}  // namespace

Contestant::Contestant(const Side& side, const Workload& workload, const BenchOptions& options)
    : workload_(workload),
      options_(options),
      keys_(std::max<size_t>(options.keys / workload.key_divisor, 1)),
      backend_(side.start_backend()),
      server_(side.start({backend_.get(), workload.with_tls, workload.rules, keys_})) {
  if (side.role == Side::Role::floor) return;
  if (!backend_ && options.connections > usual_max_clients / 2) {
    configure({"maxclients", std::to_string(options.connections + usual_max_clients / 2)});
  }
  // A server may listen before it has set itself up, but does not answer.
  connect_and_send(server_, "PING");
  empty_bytes_ = server_.process().resident_bytes();
  if (!workload.script.empty()) {
    script_sha_ =
        checked(server_.connect().run({"SCRIPT", "LOAD", std::string(workload.script)})).text;
  }
  if (workload.evicts) {
    constexpr size_t empty_server = 8 << 20;
    const size_t room = empty_server + keys_ * workload.value_bytes / 2;
    configure({"maxmemory", std::to_string(room), "maxmemory-policy", "allkeys-lru"});
  }
  store_keys();
}

void Contestant::configure(const Command& settings) {
  Command command{"CONFIG", "SET"};
  command.insert(command.end(), settings.begin(), settings.end());
  if (!backend_) return void(checked(server_.connect().run(command)));
  for (const Server& node : backend_->nodes()) checked(node.connect().run(command));
}

void Contestant::store_keys() {
  Client client = server_.connect();
  Requests requests(workload_.prepare, keys_, workload_.value_bytes);
  std::string batch;
  for (uint32_t key = 0; key < keys_; batch.clear()) {
    size_t replies = 0;
    for (; key < keys_ && batch.size() < preparation_batch_bytes; ++key) {
      requests.append_cycle_for(key, batch);
      replies += requests.cycle_size();
    }
    client.send_bytes(batch);
    for (; replies > 0; --replies) checked(client.read());
  }
}

Figures Contestant::measure(size_t pipeline) {
  const size_t connections = std::min(options_.connections, workload_.most_requests_at_once);
  pipeline = std::min(pipeline, workload_.most_requests_at_once / connections);
  Generator generator(workload_.evicts);
  Requests requests(workload_.cycle, keys_, workload_.value_bytes, script_sha_);
  if (workload_.skewed) requests.skew();
  for (size_t i = 0; i < connections; ++i) {
    requests.seed(++senders_);
    generator.add_sender(connect_and_send(server_, workload_.greeting), requests);
  }
  for (size_t i = 0; i < listeners && !workload_.subscription.empty(); ++i) {
    generator.add_listener(connect_and_send(server_, workload_.subscription));
  }
  const auto run = [&](double seconds) {
    auto tally = generator.run(pipeline, Seconds(seconds));
    if (!tally.ok()) throw failure("{}", tally.message());
    return tally.take();
  };

  run(options_.seconds * warm_up_share);
  const auto cpu_before = settled_cpu_time(server_);
  const auto backend_before = backend_cpu_time();
  const auto start = Clock::now();
  Generator::Tally tally = run(options_.seconds);
  const double elapsed = Seconds(Clock::now() - start).count();
  const double cpu = Seconds(settled_cpu_time(server_) - cpu_before).count();

  const auto operations = static_cast<double>(tally.operations);
  return {cpu / operations, operations / elapsed, quantile(std::move(tally.batch_seconds), 0.99),
          cpu / elapsed, Seconds(backend_cpu_time() - backend_before).count() / operations};
}

std::chrono::nanoseconds Contestant::backend_cpu_time() const {
  std::chrono::nanoseconds sum{};
  if (!backend_) return sum;
  for (const Server& node : backend_->nodes()) sum += node.process().cpu_time();
  return sum;
}

double Contestant::overhead_bytes_a_key() const {
  const double growth =
      static_cast<double>(server_.process().resident_bytes()) - static_cast<double>(empty_bytes_);
  return growth / static_cast<double>(keys_) -
         static_cast<double>(key_bytes + workload_.value_bytes);
}

}  // namespace seawall::loadtest
