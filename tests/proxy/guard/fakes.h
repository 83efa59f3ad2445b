#pragma once

#include <deque>
#include <map>
#include <string>

#include "proxy/guard/cache.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/replies.h"
#include "proxy/origin/origin.h"

namespace seawall::proxy {

/// A loop whose time moves only in `pass`.
class FakeExecutor final : public Executor {
 public:
  Time now() const override { return now_; }
  void post(Task task) override { post_at(now_, std::move(task)); }
  void post_at(Time time, Task task) override {
    tasks_.emplace(std::max(time, now_), std::move(task));
  }

  void pass(Duration time) {
    const Time end = now_ + time;
    while (!tasks_.empty() && tasks_.begin()->first <= end) {
      const auto task = tasks_.extract(tasks_.begin());
      now_ = task.key();
      task.mapped()();
    }
    now_ = end;
  }
  bool is_idle() const { return tasks_.empty(); }

 private:
  Time now_ = Time() + std::chrono::hours(1);
  std::multimap<Time, Task> tasks_;
};

/// Strings with TTLs. Like a remote backend, it answers only after the call has returned.
class FakeCache final : public Cache {
 public:
  explicit FakeCache(Executor& loop) : loop_(loop) {}

  void put(const std::string& key, const std::string& value, std::optional<Millis> ttl) {
    entries_[key] = {value_reply(value), ttl ? loop_.now() + *ttl : Time::max()};
  }
  bool has_other_writers() const override { return remote; }
  void erase(const std::string& key) { entries_.erase(key); }
  bool has(const std::string& key) const {
    return entries_.contains(key) && entries_.at(key).expiry > loop_.now();
  }

  template <class Use>
  void find(const std::vector<std::string>& keys, Use use) const {
    std::vector<Found> found;
    found.reserve(keys.size());
    for (const std::string& key : keys) {
      found.push_back(has(key) && !down ? Found{entries_.at(key).reply}
                                        : Found{"$-1\r\n", true, down});
    }
    use(found);
  }

  void look(const Read& read, std::function<void(std::span<const Found>)> done) override {
    const std::vector<std::string> keys(read.keys().begin(), read.keys().end());
    loop_.post([this, keys, done] { find(keys, done); });
  }
  void time_to_live(int /*db*/, std::string key,
                    std::function<void(std::optional<Millis>)> done) override {
    loop_.post([this, key, done] {
      if (!has(key) || entries_[key].expiry == Time::max()) return done(std::nullopt);
      done(std::chrono::duration_cast<Millis>(entries_[key].expiry - loop_.now()));
    });
  }
  void store(int /*db*/, std::vector<Item> items,
             std::function<void(const std::vector<bool>&)> done) override {
    std::vector<bool> stored;
    for (const Item& item : items) {
      stored.push_back(!down && (item.replace || !has(item.key)) && item.still_wanted());
      if (stored.back()) put(item.key, item.value, item.ttl);
    }
    loop_.post([stored, done] { done(stored); });
  }
  void run(int /*db*/, std::vector<Words> commands,
           std::function<void(std::span<const wire::Value>)> done) override {
    std::vector<wire::Value> replies;
    replies.reserve(commands.size());
    for (const Words& words : commands) replies.push_back(reply_to(words));
    loop_.post([replies, done] { done(replies); });
  }

  /// Reads find nothing, and writes fail.
  bool down = false;
  bool remote = false;

 private:
  struct Entry {
    std::string reply;
    Time expiry;
  };

  /// Knows DEL, PEXPIRE LT, and SCAN with the last key as its cursor.
  wire::Value reply_to(const Words& words) {
    if (down) return {wire::Kind::error, "ERR the backend is down"};
    if (words[0] == "SCAN") {
      wire::Value keys{wire::Kind::array};
      auto next = entries_.upper_bound(words[1]);
      for (; next != entries_.end() && keys.items.size() < std::stoul(words.back()); ++next) {
        keys.items.push_back({wire::Kind::bulk, next->first});
      }
      const std::string cursor = next == entries_.end() ? "0" : keys.items.back().text;
      return {wire::Kind::array, "", 0, {{wire::Kind::bulk, cursor}, keys}};
    }
    if (words[0] == "PEXPIRE" && has(words[1])) {
      Time& expiry = entries_[words[1]].expiry;
      expiry = std::min(expiry, loop_.now() + Millis(std::stoi(words[2])));
    }
    if (words[0] == "DEL") erase(words[1]);
    return {wire::Kind::integer};
  }

  Executor& loop_;
  std::map<std::string, Entry> entries_;
};

/// A table with integer ids. A query sees the rows of its start, and answers `latency` later.
class FakeOrigin final : public Origin {
 public:
  explicit FakeOrigin(Executor& loop) : loop_(loop) {}

  std::map<std::string, std::string> rows;
  Duration latency = std::chrono::milliseconds(2);
  IdType id_type = IdType::integer;
  bool down = false;
  /// The size of each look-up and of each load so far.
  std::vector<size_t> lookups;
  std::vector<size_t> loads;
  size_t peak_queries = 0;

  void lookup(std::string /*rows*/, std::vector<std::string> ids,
              Done<std::vector<Row>> done) override {
    lookups.push_back(ids.size());
    answer(select(ids), done);
  }
  void load(std::string /*rows*/, RowShape /*shape*/, std::vector<std::string> ids,
            Done<std::vector<Row>> done) override {
    loads.push_back(ids.size());
    answer(select(ids), done);
  }
  void list_ids(std::string /*rows*/, IdSink sink, Done<size_t> done) override {
    for (const auto& row : rows) sink({&row.first, 1});
    answer(rows.size(), done);
  }
  void query_ids(std::string query, IdSink sink, Done<size_t> done) override {
    list_ids(query, sink, done);
  }
  void inspect(std::string /*rows*/, Done<RowsInfo> done) override {
    answer(RowsInfo{id_type, 1}, done);
  }

 private:
  std::vector<Row> select(const std::vector<std::string>& ids) const {
    std::vector<Row> found;
    for (const std::string& id : ids) {
      const auto row = rows.find(id.substr(std::min(id.find_first_not_of('0'), id.size())));
      found.push_back(row == rows.end() ? Row{}
                                        : Row{Row::Outcome::value, row->first != id, row->second});
    }
    return found;
  }

  template <class T>
  void answer(T value, const Done<T>& done) {
    peak_queries = std::max(peak_queries, ++running_);
    loop_.post_at(loop_.now() + latency, [this, value, done, failed = down] {
      --running_;
      failed ? done(Error("origin shop: down")) : done(value);
    });
  }

  Executor& loop_;
  size_t running_ = 0;
};

}  // namespace seawall::proxy
