#include "proxy/guard/tether.h"

namespace seawall::proxy {
namespace {

/// A timer cannot be taken back, so a long wait is made in steps of this length.
constexpr Duration longest_step = std::chrono::seconds(10);

class TiedExecutor final : public Executor {
 public:
  TiedExecutor(const Tether& tether, Executor& real) : tether_(tether), real_(real) {}

  Time now() const override { return real_.now(); }
  void post(Task task) override { real_.post(tether_.tie(std::move(task))); }
  void post_at(Time time, Task task) override {
    const Time step = now() + longest_step;
    if (time <= step) return real_.post_at(time, tether_.tie(std::move(task)));
    real_.post_at(step, tether_.tie([this, time, task = std::move(task)] {
      if (!tether_.is_cut() || time <= now() + longest_step) post_at(time, task);
    }));
  }

 private:
  const Tether& tether_;
  Executor& real_;
};

class TiedCache final : public Cache {
 public:
  TiedCache(const Tether& tether, Cache& real) : tether_(tether), real_(real) {}

  bool has_other_writers() const override { return real_.has_other_writers(); }
  void look(const Read& read, std::function<void(std::span<const Found>)> done) override {
    real_.look(read, tether_.tie(std::move(done)));
  }
  void time_to_live(int db, std::string key,
                    std::function<void(std::optional<Millis>)> done) override {
    real_.time_to_live(db, std::move(key), tether_.tie(std::move(done)));
  }
  void store(int db, std::vector<Item> items,
             std::function<void(const std::vector<bool>&)> done) override {
    real_.store(db, std::move(items), tether_.tie(std::move(done)));
  }
  void run(int db, std::vector<Words> commands,
           std::function<void(std::span<const wire::Value>)> done) override {
    real_.run(db, std::move(commands), tether_.tie(std::move(done)));
  }

 private:
  const Tether& tether_;
  Cache& real_;
};

class TiedOrigin final : public Origin {
 public:
  TiedOrigin(const Tether& tether, Origin& real) : tether_(tether), real_(real) {}

  void lookup(std::string rows, std::vector<std::string> ids,
              Done<std::vector<Row>> done) override {
    real_.lookup(std::move(rows), std::move(ids), tether_.tie(std::move(done)));
  }
  void load(std::string rows, RowShape shape, std::vector<std::string> ids,
            Done<std::vector<Row>> done) override {
    real_.load(std::move(rows), shape, std::move(ids), tether_.tie(std::move(done)));
  }
  void list_ids(std::string rows, IdSink sink, Done<size_t> done) override {
    real_.list_ids(std::move(rows), std::move(sink), tether_.tie(std::move(done)));
  }
  void query_ids(std::string query, IdSink sink, Done<size_t> done) override {
    real_.query_ids(std::move(query), std::move(sink), tether_.tie(std::move(done)));
  }
  void inspect(std::string rows, Done<RowsInfo> done) override {
    real_.inspect(std::move(rows), tether_.tie(std::move(done)));
  }

 private:
  const Tether& tether_;
  Origin& real_;
};

}  // namespace

Tether::Tether(Cache& cache, Executor& home, Executor& worker, Origin* origin)
    : cache_(std::make_unique<TiedCache>(*this, cache)),
      home_(std::make_unique<TiedExecutor>(*this, home)),
      worker_(std::make_unique<TiedExecutor>(*this, worker)),
      origin_(origin ? std::make_unique<TiedOrigin>(*this, *origin) : nullptr) {}

/// Counting through a copy also orders this thread after those that have dropped theirs.
bool Tether::is_slack() const { return token_.use_count() == 1 && token().use_count() == 2; }

}  // namespace seawall::proxy
