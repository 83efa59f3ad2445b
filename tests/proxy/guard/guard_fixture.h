#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "proxy/guard/guard.h"
#include "tests/proxy/guard/fakes.h"

namespace seawall::proxy {

using namespace std::chrono_literals;

/// A read's reply as text: "held" until it comes, then "nil", "v", "-ERR ..." or "[v, nil]".
class Answer {
 public:
  std::string text() const { return *text_; }
  bool operator==(std::string_view expected) const { return *text_ == expected; }
  friend std::ostream& operator<<(std::ostream& out, const Answer& answer) {
    return out << answer.text();
  }
  void take(std::string_view reply) const;

 private:
  std::shared_ptr<std::string> text_ = std::make_shared<std::string>("held");
};

inline size_t count(const std::vector<Answer>& answers, std::string_view text) {
  return std::count(answers.begin(), answers.end(), text);
}

/// The guard between a fake cache, a fake origin and a clock that the test moves.
class GuardTest : public testing::Test {
 protected:
  ~GuardTest() override;

  /// Starts with one rule on "k:*" that has these further lines, and the origin "shop".
  void start(const std::string& rule = "");
  /// The configuration that `start` would use.
  Config parse(const std::string& rule) const;
  void pass(Duration time = {}) { loop.pass(time); }
  Caller& connect();
  uint64_t total(Counter counter) const { return guard->rules()[0]->counters().total(counter); }
  uint64_t figure(std::string_view name) const;

  Answer get(Caller& caller, const std::string& key) { return read(caller, ReadKind::get, {key}); }
  /// On a new connection.
  Answer get(const std::string& key) { return get(connect(), key); }
  Answer mget(const std::vector<std::string>& keys) {
    return read(connect(), ReadKind::mget, keys);
  }
  Answer read(Caller& caller, ReadKind kind, const std::vector<std::string>& keys);
  /// Has the guard review a miss that the backend gave some time ago.
  Answer late_miss(const std::string& key);
  /// `readers` connections read one key.
  std::vector<Answer> crowd(size_t readers, const std::string& key);
  /// A connection each reads "k:FIRST", and so on for `keys` keys.
  std::vector<Answer> spread(size_t keys, size_t first = 1);

  void set(const std::string& key, const std::string& value, std::optional<Millis> ttl = {});
  void del(const std::string& key);
  /// A miss, a load that takes `time`, and its fill.
  void fill(const std::string& key, Duration time, std::optional<Millis> ttl = {});

  std::string origin_url = "sqlite:shop.db";
  /// Of every connection.
  Backlog backlog = Backlog::small;
  FakeExecutor loop;
  FakeCache cache{loop};
  Origins origins = [this] {
    Origins made;
    made["shop"] = std::make_unique<FakeOrigin>(loop);
    return made;
  }();
  FakeOrigin& origin = static_cast<FakeOrigin&>(*origins["shop"]);
  std::unique_ptr<Guard> guard;

 private:
  Answer review(Caller& caller, ReadKind kind, const std::vector<std::string>& keys,
                std::span<const Found> found);

  std::vector<std::shared_ptr<Caller>> callers_;
};

}  // namespace seawall::proxy
