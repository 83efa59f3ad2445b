#include "proxy/drain.h"

#include <sys/socket.h>

#include <future>
#include <thread>

#include "proxy/guarded_service.h"
#include "proxy/lingering.h"
#include "wire/session/client.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;
using wire::Client;
using Clients = std::vector<std::shared_ptr<Client>>;

constexpr Duration between_looks = 5ms;
/// Left at the end, to send what reads that are still held get in place of their values.
constexpr Duration last_moment = 100ms;

Clients ordinary_clients(wire::Server& server) {
  Clients clients = server.clients().all();
  std::erase_if(clients, [](const auto& one) { return one->activity.role != wire::Role::client; });
  return clients;
}

/// Those of `clients` for which `keep`, called on their own loops, is true. A loop that has not
/// answered by the `deadline` keeps none.
Clients visit(wire::Server& server, const Clients& clients, Time deadline,
              const std::function<bool(Client&)>& keep) {
  std::vector<Clients> by_loop(server.threads());
  for (const auto& client : clients) by_loop[client->loop().index()].push_back(client);
  std::vector<std::future<Clients>> answers;
  for (size_t index = 0; index < by_loop.size(); ++index) {
    const auto task = std::make_shared<std::packaged_task<Clients()>>(
        [own = std::move(by_loop[index]), keep]() mutable {
          std::erase_if(own, [&keep](const auto& one) { return one->closed() || !keep(*one); });
          return std::move(own);
        });
    answers.push_back(task->get_future());
    server.loop(index).post([task] { (*task)(); });
  }
  Clients kept;
  for (auto& answer : answers) {
    if (answer.wait_until(deadline) != std::future_status::ready) continue;
    for (auto& client : answer.get()) kept.push_back(std::move(client));
  }
  return kept;
}

bool awaits_more_input(Client& client) {
  const Caller* caller = GuardedService::caller_of(client);
  const wire::Activity& activity = client.activity;
  return (caller && caller->holds_reads()) || activity.in_transaction() ||
         (activity.input_bytes > 0 && !activity.blocked);
}

void end_input(Client& client) {
  ::shutdown(client.descriptor(), SHUT_RD);
  if (Caller* caller = GuardedService::caller_of(client)) {
    caller->end_waits([](int /*db*/, std::string_view /*key*/) { return true; });
  }
}

void give_up_reads(Client& client) {
  if (Caller* caller = GuardedService::caller_of(client)) caller->time_out_all();
  end_input(client);
}

size_t still_open(wire::Server& server) {
  const Clients all = server.clients().all();
  const size_t links = std::count_if(all.begin(), all.end(), [](const auto& one) {
    return one->activity.role != wire::Role::client;
  });
  return std::max(server.connected(), links) - links;
}

/// Gives the number of clients that do not have all their replies by the `deadline`.
size_t close_by(wire::Server& server, const std::shared_ptr<Lingering>& lingering, Time deadline,
                void (*urge)(Client&)) {
  while (true) {
    const size_t open = still_open(server);
    const size_t left = open + lingering->release_delivered();
    if (left == 0 || wire::Clock::now() >= deadline) return left;
    visit(server, ordinary_clients(server), deadline, [lingering, urge](Client& client) {
      lingering->hold(client);
      urge(client);
      return true;
    });
    std::this_thread::sleep_for(between_looks);
  }
}

}  // namespace

size_t drain_clients(wire::Server& server, Duration limit) {
  const Time deadline = wire::Clock::now() + limit;
  const Time half_time = deadline - limit / 2;
  for (Clients busy = ordinary_clients(server); !busy.empty() && wire::Clock::now() < half_time;) {
    std::this_thread::sleep_for(between_looks);
    busy = visit(server, busy, half_time, awaits_more_input);
  }
  const auto lingering = std::make_shared<Lingering>();
  close_by(server, lingering, deadline - last_moment, end_input);
  return close_by(server, lingering, deadline, give_up_reads);
}

}  // namespace seawall::proxy
