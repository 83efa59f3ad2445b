#include "tests/proxy/guard/guard_fixture.h"

#include "loadtest/harness/client.h"

namespace seawall::proxy {
namespace {

struct Slot final : ReplySlot {
  void replace(std::string_view reply) override { answer.take(reply); }
  ReplySlot::Answer hold() override {
    answer = {};
    return [held = answer](std::string_view reply) { held.take(reply); };
  }
  proxy::Answer answer;
};

}  // namespace

void Answer::take(std::string_view reply) const {
  *text_ = loadtest::Reply{wire::parse_value(reply).value_or(wire::Value{})}.str();
}

GuardTest::~GuardTest() {
  for (const auto& caller : callers_) caller->close();
}

Config GuardTest::parse(const std::string& rule) const {
  auto parsed = parse_config("[origin.shop]\nurl = '" + origin_url +
                                 "'\nmax_queries = 2\n[[rule]]\nmatch = 'k:*'\n" + rule,
                             "test.toml");
  if (!parsed.ok()) throw std::invalid_argument(parsed.message());
  return parsed.take();
}

uint64_t GuardTest::figure(std::string_view name) const {
  const Figures figures = guard->rules()[0]->figures();
  return std::map(figures.begin(), figures.end()).at(name);
}

void GuardTest::start(const std::string& rule) {
  const std::array<Executor*, 1> loops{&loop};
  guard = std::make_unique<Guard>(parse(rule), origins, cache, loops, loop);
  guard->start();
  pass(20ms);
}

Caller& GuardTest::connect() {
  return *callers_.emplace_back(
      std::make_shared<Caller>(loop, 0, loop, [this] { return backlog; }));
}

Answer GuardTest::read(Caller& caller, ReadKind kind, const std::vector<std::string>& keys) {
  Answer answer;
  cache.find(keys,
             [&](std::span<const Found> found) { answer = review(caller, kind, keys, found); });
  return answer;
}

Answer GuardTest::late_miss(const std::string& key) {
  const Found miss{"$-1\r\n", true};
  return review(connect(), ReadKind::get, {key}, {&miss, 1});
}

Answer GuardTest::review(Caller& caller, ReadKind kind, const std::vector<std::string>& keys,
                         std::span<const Found> found) {
  std::vector<std::string_view> words{"read"};
  std::string reply = kind == ReadKind::mget ? "*" + std::to_string(keys.size()) + "\r\n" : "";
  bool of_interest = false;
  for (size_t at = 0; at < keys.size(); ++at) {
    words.emplace_back(keys[at]);
    reply += found[at].reply;
    const Interest interest = guard->interest(0, keys[at], 0);
    of_interest |= interest >= (found[at].missing ? Interest::misses : Interest::every_reply);
  }
  Slot slot;
  slot.replace(reply);
  if (of_interest) guard->review(caller, {kind, 0, wire::Protocol::resp2, words}, found, slot);
  return slot.answer;
}

std::vector<Answer> GuardTest::crowd(size_t readers, const std::string& key) {
  std::vector<Answer> answers(readers);
  for (Answer& answer : answers) answer = get(key);
  return answers;
}

std::vector<Answer> GuardTest::spread(size_t keys, size_t first) {
  std::vector<Answer> answers(keys);
  for (Answer& answer : answers) answer = get("k:" + std::to_string(first++));
  return answers;
}

void GuardTest::set(const std::string& key, const std::string& value, std::optional<Millis> ttl) {
  cache.put(key, value, ttl);
  guard->on_change(0, key, Change::stored, loop);
}

void GuardTest::del(const std::string& key) {
  cache.erase(key);
  guard->on_change(0, key, Change::deleted, loop);
}

void GuardTest::fill(const std::string& key, Duration time, std::optional<Millis> ttl) {
  ASSERT_EQ(get(key), "nil");
  pass(time);
  set(key, "v", ttl);
  pass();
}

}  // namespace seawall::proxy
