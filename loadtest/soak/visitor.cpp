#include "loadtest/soak/visitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

constexpr size_t plain_keys = 500;
constexpr std::array<std::string_view, 8> excused = {"ERR backend unavailable",
                                                     "ERR backend lost",
                                                     "ERR origin",
                                                     "ERR overloaded",
                                                     "LOADING",
                                                     "READONLY",
                                                     "TRYAGAIN",
                                                     "CLUSTERDOWN"};

bool carries(const wire::Value& reply, const std::string& key) {
  return !reply.is_error() && reply.text.starts_with(key + "=");
}

bool is_nil_or_carries(const wire::Value& reply, const std::string& key) {
  return reply.is_null() || carries(reply, key);
}

bool is_count(const Reply& reply) { return reply.kind == wire::Kind::integer; }

}  // namespace

void Tally::operator+=(const Tally& other) {
  replies += other.replies;
  dropped_connections += other.dropped_connections;
  for (const auto& [cause, count] : other.errors) errors[cause] += count;
}

Visitor::Visitor(uint16_t port, size_t number)
    : port_(port), number_(number), random_(number), client_(connect()), partner_(connect()) {}

const std::vector<Visitor::Action>& Visitor::actions() {
  static const std::vector<Action> all = {
      &Visitor::pipeline,   &Visitor::read_many,    &Visitor::transact,
      &Visitor::run_script, &Visitor::block,        &Visitor::subscribe,
      &Visitor::read_aside, &Visitor::read_through, &Visitor::walk_out};
  return all;
}

void Visitor::act() { (this->*actions()[pick(actions().size())])(); }

bool Visitor::act_in_every_way() {
  const auto errors_before = tally_.errors;
  for (const Action action : actions()) (this->*action)();
  return tally_.errors == errors_before;
}

void Visitor::pipeline() {
  std::vector<Command> requests(1 + pick(40));
  for (Command& request : requests) {
    const std::string key = any_key();
    const size_t kind = pick(8);
    request = kind == 0  ? Command{"ECHO", value_for(key)}
              : kind < 3 ? Command{"SET", key, value_for(key), "EX", "60"}
                         : Command{"GET", key};
  }
  const std::vector<Reply> replies = client_.pipeline(requests);
  for (size_t at = 0; at < requests.size(); ++at) {
    const Command& request = requests[at];
    check(request, replies[at],
          request[0] == "GET" ? is_nil_or_carries(replies[at], request[1])
                              : replies[at] == (request[0] == "SET" ? "OK" : request[1]));
  }
}

void Visitor::read_many() {
  Command request = {"MGET"};
  for (size_t left = 2 + pick(10); left > 0; --left) {
    request.push_back(pick(3) == 0 ? fmt::format("through:{}", 1 + pick(soak_rows)) : any_key());
  }
  const Reply reply = client_.run(request);
  check(request, reply,
        std::equal(reply.items.begin(), reply.items.end(), request.begin() + 1, request.end(),
                   is_nil_or_carries));
}

void Visitor::transact() {
  const std::string key = any_key();
  const std::string value = value_for(key);
  if (pick(2) == 0) expect(client_, {"WATCH", key}, "OK");
  expect(client_, {"MULTI"}, "OK");
  expect(client_, {"SET", key, value}, "QUEUED");
  expect(client_, {"GET", key}, "QUEUED");
  const Reply reply = client_.run({"EXEC"});
  check({"EXEC"}, reply, reply == nil || reply.str() == "[OK, " + value + "]");
}

void Visitor::run_script() {
  const std::string key = any_key();
  const std::string value = value_for(key);
  expect(client_,
         {"EVAL", "redis.call('SET', KEYS[1], ARGV[1]) return redis.call('GET', KEYS[1])", "1", key,
          value},
         value);
}

void Visitor::block() {
  const std::string key = fmt::format("queue:{}:{}", number_, pick(8));
  const Command pop = {"BLPOP", key, "0.5"};
  const Command push = {"RPUSH", key, value_for(key)};
  client_.send(pop);
  const Reply length = partner_.run(push);
  check(push, length, is_count(length));
  const Reply popped = client_.read();
  check(pop, popped,
        popped == nil || (popped.items.size() == 2 && popped[0] == key && carries(popped[1], key)));
}

void Visitor::subscribe() {
  const std::string channel = fmt::format("news:{}:{}", number_, pick(8));
  if (!expect(partner_, {"SUBSCRIBE", channel}, "[subscribe, " + channel + ", 1]")) return;
  const Command publish = {"PUBLISH", channel, value_for(channel)};
  const Reply receivers = client_.run(publish);
  // A failover may lose the message.
  if (check(publish, receivers, is_count(receivers))) partner_.hears_within(500ms);
  const Command leave = {"UNSUBSCRIBE", channel};
  Reply reply = partner_.run(leave);
  for (; reply.items.size() == 3 && reply[0] == "message"; reply = partner_.read()) {
    check(publish, reply, reply[1] == channel && carries(reply[2], channel));
  }
  check(leave, reply, reply.str() == "[unsubscribe, " + channel + ", 0]");
}

void Visitor::read_aside() {
  const size_t id = pick(2) == 0 ? 1 + pick(10) : 1 + pick(2 * soak_rows);
  const std::string key = fmt::format("aside:{}", id);
  const Reply reply = client_.run({"GET", key});
  check({"GET", key}, reply, is_nil_or_carries(reply, key) || (id > soak_rows && reply == "null"));
  if (reply == nil && id <= soak_rows) {
    expect(client_, {"SET", key, value_for(key), "EX", "5"}, "OK");
  }
}

void Visitor::read_through() {
  const size_t id = 1 + pick(2 * soak_rows);
  const std::string key = fmt::format("through:{}", id);
  const Reply reply = client_.run({"GET", key});
  check({"GET", key}, reply, id <= soak_rows ? carries(reply, key) : reply == nil);
}

void Visitor::walk_out() {
  const std::string key = any_key();
  const std::string store = encode({"SET", key, value_for(key)});
  const std::array<std::string, 7> unfinished = {
      store.substr(0, 1 + pick(store.size() - 1)),
      store + encode({"MGET", key, any_key(), any_key()}),
      encode({"BLPOP", "never:" + key, "0"}),
      encode({"PSUBSCRIBE", "never:*"}),
      encode({"WATCH", key}) + encode({"MULTI"}) + store,
      encode({"GET", fmt::format("aside:{}", 1 + pick(soak_rows))}),
      encode({"GET", fmt::format("through:{}", 1 + pick(soak_rows))})};
  Client leaver = connect();
  leaver.send_bytes(unfinished[pick(unfinished.size())]);
  std::this_thread::sleep_for(pick(3) * 1ms);
  ++tally_.dropped_connections;
}

Client Visitor::connect() const {
  Client client(port_);
  if (number_ % 2 == 1 && client.run({"HELLO", "3"}).kind != wire::Kind::map) {
    throw failure("the gateway does not speak RESP3");
  }
  return client;
}

std::string Visitor::any_key() { return fmt::format("plain:{}", pick(plain_keys)); }

std::string Visitor::value_for(const std::string& key) {
  return fmt::format("{}={}", key, random_()) +
         std::string(pick(pick(50) == 0 ? 40'000 : 200), '.');
}

bool Visitor::check(const Command& request, const Reply& reply, bool right) {
  ++tally_.replies;
  if (right) return true;
  for (const std::string_view cause : excused) {
    if (!reply.is_error() || !reply.text.starts_with(cause)) continue;
    ++tally_.errors[std::string(cause)];
    return false;
  }
  throw failure("`{:.200}` was answered with `{:.400}`", fmt::format("{}", fmt::join(request, " ")),
                reply.str());
}

bool Visitor::expect(Client& client, const Command& request, std::string_view wanted) {
  const Reply reply = client.run(request);
  return check(request, reply, reply.str() == wanted);
}

}  // namespace seawall::loadtest
