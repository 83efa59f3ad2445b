#include "loadtest/bench/threads.h"

#include <future>

#include "loadtest/bench/replies.h"
#include "loadtest/bench/requests.h"
#include "loadtest/harness/failure.h"
#include "loadtest/harness/process.h"
#include "loadtest/harness/socket.h"
#include "loadtest/harness/wait.h"
#include "loadtest/statistics.h"
#include "proxy/gateway.h"
#include "wire/request_parser.h"
#include "wire/session/client.h"

namespace seawall::loadtest {
namespace {

using Seconds = std::chrono::duration<double>;

/// A client without a socket, which takes its requests through the steps that a connection does.
class InnerClient {
 public:
  InnerClient(wire::Server& server, size_t thread)
      : service_(server.service()),
        client_(std::make_shared<wire::Client>(server, server.loop(thread))) {}

  /// Gives the number of replies.
  size_t run(std::string_view input) {
    while (!input.empty()) {
      parser_.parse(input, {}, batch_);
      const auto requests = batch_.requests();
      service_.prepare(*client_, requests);
      for (int step = 0; step < wire::Service::prefetch_steps; ++step) {
        service_.prefetch(*client_, requests, step);
      }
      for (const wire::Request& request : requests) {
        while (service_.execute(*client_, request) == wire::Progress::stalled) {
          client_->loop().poll();
        }
      }
      input.remove_prefix(batch_.end_of(requests.size() - 1));
    }
    service_.end_batch(*client_);
    std::string_view output = client_->output().sendable();
    const size_t size = output.size();
    const Result<size_t> replies = counter_.take(output);
    if (!replies.ok()) throw failure("{}", replies.message());
    client_->output().sent(size);
    return *replies;
  }

 private:
  wire::Service& service_;
  std::shared_ptr<wire::Client> client_;
  wire::RequestParser parser_;
  wire::Batch batch_;
  ReplyCounter counter_;
};

/// Runs `work(client, thread)` on each of the first `threads` loops, and sums what they give.
template <class Work>
size_t on_loops(wire::Server& server, size_t threads, Work work) {
  std::vector<std::future<size_t>> results;
  for (size_t thread = 0; thread < threads; ++thread) {
    const auto task = std::make_shared<std::packaged_task<size_t()>>([&, thread] {
      InnerClient client(server, thread);
      return work(client, thread);
    });
    results.push_back(task->get_future());
    server.loop(thread).post([task] { (*task)(); });
  }
  for (const auto& result : results) result.wait();
  size_t sum = 0;
  for (auto& result : results) sum += result.get();
  return sum;
}

std::unique_ptr<proxy::Gateway> start_inside(size_t threads, const TempFolder& folder) {
  const std::string toml = fmt::format(
      "[gateway]\nlisten = '127.0.0.1:{}'\nthreads = {}\n[admin]\nlisten = 'off'\n"
      "[log]\nlevel = 'error'\n[backend.options]\nsave = ''\ndir = '{}'\n[[rule]]\nmatch = '{}*'\n",
      free_port(), threads, folder.path().string(), key_prefix);
  auto gateway = proxy::Gateway::start(proxy::parse_config(toml, folder / "seawall.toml").take());
  if (!gateway.ok()) throw failure("{}", gateway.message());
  return gateway.take();
}

struct Case {
  std::string_view name;
  size_t keys;
  std::vector<Workload::Step> cycle;
};

class Subject {
 public:
  Subject(size_t threads, size_t keys) : gateway_(start_inside(threads, folder_)) {
    const std::vector<int> cores = usable_cores();
    on_loops(server_, threads, [&](InnerClient& client, size_t thread) {
      pin_to_core(cores[thread]);
      Requests requests(workload_.prepare, keys, workload_.value_bytes);
      for (size_t key = thread; key < keys; key += threads) {
        std::string bytes;
        requests.append_cycle_for(key, bytes);
        client.run(bytes);
      }
      return size_t{0};
    });
  }

  double operations_a_second(size_t threads, const Case& work, Seconds duration) {
    const auto end = Clock::now() + duration;
    round_ += threads;
    const size_t done = on_loops(server_, threads, [&](InnerClient& client, size_t thread) {
      Requests requests(work.cycle, work.keys, workload_.value_bytes);
      requests.seed(round_ - thread);
      size_t replies = 0;
      for (std::string bytes; server_.loop(thread).refresh_time() < end; bytes.clear()) {
        requests.append(wire::Batch::capacity, bytes);
        replies += client.run(bytes);
      }
      return replies;
    });
    return static_cast<double>(done) / duration.count();
  }

 private:
  const Workload& workload_ = workloads().front();
  TempFolder folder_;
  std::unique_ptr<proxy::Gateway> gateway_;
  wire::Server& server_ = gateway_->server();
  size_t round_ = 0;
};

}  // namespace

void run_threads_bench(const BenchOptions& options) {
  const size_t cores = usable_cores().size();
  Subject single(1, options.keys);
  Subject all(cores, options.keys);
  const std::array<std::pair<Subject*, size_t>, 3> runs{{{&single, 1}, {&all, 1}, {&all, cores}}};
  fmt::print("Millions of operations a second. A gateway with one thread takes no locks.\n");
  fmt::print("{:<16}{:>12}{:>12}{:>12}{:>12}{:>12}\n", "", "1 thread",
             fmt::format("1 of {}", cores), fmt::format("{} threads", cores), "over 1",
             fmt::format("over 1 of {}", cores));
  const auto& usual = workloads().front().cycle;
  for (const Case& work : {Case{"uniform keys", options.keys, usual}, Case{"one hot key", 1, usual},
                           Case{"that, only read", 1, {{"GET {key}"}}}}) {
    std::array<std::vector<double>, runs.size()> rounds;
    for (size_t turn = 0; turn < options.rounds * runs.size(); ++turn) {
      const auto [subject, threads] = runs.at(turn % runs.size());
      rounds.at(turn % runs.size())
          .push_back(subject->operations_a_second(threads, work, Seconds(options.seconds)) / 1e6);
    }
    const auto median = [&](size_t run) { return quantile(rounds.at(run), 0.5); };
    fmt::print("{:<16}{:>12.2f}{:>12.2f}{:>12.2f}{:>11.2f}x{:>11.2f}x\n", work.name, median(0),
               median(1), median(2), median(2) / median(0), median(2) / median(1));
  }
}

}  // namespace seawall::loadtest
