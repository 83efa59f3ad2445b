#include "proxy/upstream/embedded.h"

#include "backend/config/apply.h"
#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/room.h"
#include "backend/store/memory.h"
#include "proxy/guard/replies.h"
#include "proxy/upstream/embedded_options.h"
#include "wire/value.h"

namespace seawall::proxy {
namespace {

using backend::Context;
using wire::Client;
using wire::Progress;
using wire::Request;

constexpr Millis sample_period{250};

/// A reply that the engine has just written to a client's output, from `mark` on.
class WrittenReply final : public ReplySlot {
 public:
  WrittenReply(Client& client, size_t mark) : client_(client), mark_(mark) {}

  std::string_view bytes() const { return client_.output().tail().view().substr(mark_); }
  void replace(std::string_view reply) override {
    client_.output().tail().truncate(mark_);
    client_.output().tail().append(reply);
  }
  Answer hold() override {
    client_.output().tail().truncate(mark_);
    return [client = client_.shared_from_this(), ticket = client_.defer()](std::string_view reply) {
      client->complete(ticket, reply);
    };
  }

 private:
  Client& client_;
  size_t mark_;
};

class Embedded final : public Upstream, public backend::KeyObserver {
 public:
  Embedded(wire::Server& server, backend::Config config, std::function<std::string()> info)
      : engine_(server, std::move(config)), threads_(server.threads()), sampler_(server.loop(0)) {
    engine_.extra_info = std::move(info);
    for (size_t index = 0; index < threads_.size(); ++index) {
      threads_[index].own_client = std::make_shared<Client>(server, server.loop(index));
    }
    sampler_.every(sample_period, [this] { sample_latency(); });
  }

  Status load() { return engine_.load(); }
  bool shut_down() override { return engine_.shut_down(); }

  BackendHealth health() const override {
    const std::lock_guard lock(health_mutex_);
    return health_;
  }

  bool serves(const wire::Command& command) const override { return engine_.serves(command); }
  void prepare(Client& client, std::span<Request> requests) override {
    engine_.prepare(client, requests);
  }
  void prefetch(Client& client, std::span<Request> requests, int step) override {
    engine_.prefetch(client, requests, step);
  }
  Progress execute(Client& client, const Request& request) override {
    return engine_.execute(client, request);
  }
  void reject(Client& client, const Request& request, std::string_view error) override {
    engine_.reject(client, request, error);
  }
  void end_batch(Client& client) override { engine_.end_batch(client); }
  void reset(Client& client) override { engine_.reset(client); }
  void closed(Client& client) override { engine_.closed(client); }

  void observe(UpstreamObserver& observer) override {
    observer_ = &observer;
    engine_.observe(*this);
  }

  Progress read(Client& client, const Request& request, ReadKind kind, bool review_hits) override {
    Thread& thread = threads_[client.loop().index()];
    const size_t mark = client.output().tail().size();
    thread.reading = true;
    client.output().keeps_replies_whole = review_hits;
    const Progress progress = engine_.execute(client, request);
    thread.reading = client.output().keeps_replies_whole = false;
    if (progress == Progress::done && (review_hits || !thread.missed.empty())) [[unlikely]] {
      review(client, {kind, static_cast<int>(client.db), client.protocol, request.args}, mark);
    }
    return progress;
  }

  void look(const Read& read, std::function<void(std::span<const Found>)> done) override {
    struct Look {
      wire::OwnedRequest request;
      std::vector<std::pair<std::string, bool>> replies_and_misses;
    };
    const auto look = std::make_shared<Look>(Look{wire::OwnedRequest(read.words)});
    const Read owned{read.kind, read.db, read.protocol, look->request.args()};
    look->replies_and_misses.resize(owned.keys().size());
    for_each_key(
        read.db, owned.keys(),
        [look, owned](Context& ctx, size_t at) {
          look->replies_and_misses[at] = look_at(ctx, owned, owned.keys()[at]);
        },
        [look, done = std::move(done)] {
          std::vector<Found> found;
          found.reserve(look->replies_and_misses.size());
          for (const auto& [reply, missing] : look->replies_and_misses) {
            found.push_back({reply, missing});
          }
          done(found);
        });
  }

  void time_to_live(int db, std::string key,
                    std::function<void(std::optional<Millis>)> done) override {
    const auto ttl = std::make_shared<std::optional<Millis>>();
    const std::string_view view = key;
    for_each_key(
        db, {&view, 1},
        [ttl, key](Context& ctx, size_t /*at*/) {
          const backend::Entry* entry = ctx.peek(key);
          if (entry && entry->deadline() != backend::never)
            *ttl = Millis(entry->deadline() - ctx.now);
        },
        [ttl, done = std::move(done)] { done(*ttl); });
  }

  void store(int db, std::vector<Item> items,
             std::function<void(const std::vector<bool>&)> done) override {
    const auto stored = std::make_shared<std::vector<bool>>(items.size());
    const auto kept = std::make_shared<const std::vector<Item>>(std::move(items));
    std::vector<std::string_view> keys;
    keys.reserve(kept->size());
    for (const Item& item : *kept) keys.emplace_back(item.key);
    for_each_key(
        db, keys,
        [this, kept, stored](Context& ctx, size_t at) { (*stored)[at] = put(ctx, (*kept)[at]); },
        [stored, done = std::move(done)] { done(*stored); });
  }

  void run(int db, std::vector<Words> commands,
           std::function<void(std::span<const wire::Value>)> done) override {
    struct Job {
      std::vector<wire::Value> replies;
      std::function<void(std::span<const wire::Value>)> done;
      size_t left;
    };
    Client& client = *threads_[wire::EventLoop::current()->index()].own_client;
    if (commands.empty()) return done({});
    const auto job = std::make_shared<Job>(
        Job{std::vector<wire::Value>(commands.size()), std::move(done), commands.size()});
    for (size_t at = 0; at < commands.size(); ++at) {
      const std::vector<std::string_view> words(commands[at].begin(), commands[at].end());
      const auto request = std::make_shared<const wire::OwnedRequest>(words);
      const auto task = [job, request, db, at](Context& ctx) {
        ctx.db = db;
        const bool refused = ctx.config.is_replica() && ctx.config.replica_read_only &&
                             request->command().is(wire::flag::write | wire::flag::may_replicate);
        const std::string reply = refused ? "-READONLY the backend is a replica\r\n"
                                          : reply_to(ctx, request->args(), wire::Protocol::resp2);
        job->replies[at] = wire::parse_value(reply).value_or(wire::Value());
        if (--job->left == 0) ctx.client.loop().post([job] { job->done(job->replies); });
      };
      const wire::Command& command = request->command();
      if (!command.has_keys()) {
        engine_.run_shared(client, task);
      } else if (command.keys[0].first == 1) {
        engine_.run_with_key(client, commands[at][1], task);
      } else {
        engine_.run_alone(client, task);
      }
    }
  }

  void missed(std::string_view key) override {
    Thread& thread = threads_[wire::EventLoop::current()->index()];
    if (thread.reading) thread.missed.push_back(key.data());
  }

  void changed(Client& client, uint32_t db, std::string_view key, uint64_t /*hash*/,
               backend::Change change) override {
    if (change != backend::Change::stored && change != backend::Change::deleted) return;
    if (&client == threads_[client.loop().index()].own_client.get()) return;
    observer_->changed(client, static_cast<int>(db), key,
                       change == backend::Change::stored ? Change::stored : Change::deleted);
  }

  void flushed(Client& /*client*/, std::optional<uint32_t> db) override { observer_->flushed(db); }

 private:
  struct alignas(64) Thread {
    /// A read under a rule is running, and these of its arguments named no key.
    bool reading = false;
    std::vector<const char*> missed;
    std::vector<Found> found;
    /// Stands for the gateway in its own calls.
    std::shared_ptr<Client> own_client;
  };

  /// Times what a request would wait for: a turn on its thread, and the gate.
  void sample_latency() {
    if (std::exchange(sampling_, true)) return;
    Client& client = *threads_[0].own_client;
    client.loop().post([this, &client, began = wire::Clock::now()] {
      engine_.run_shared(client, [this, began](Context& /*ctx*/) {
        const std::chrono::duration<double> waited = wire::Clock::now() - began;
        sampling_ = false;
        const std::lock_guard lock(health_mutex_);
        health_.latency.add(waited);
        health_.nodes[0].latency_seconds = waited.count();
        health_.store_bytes = backend::memory::used();
      });
    });
  }

  void review(Client& client, const Read& read, size_t mark) {
    Thread& thread = threads_[client.loop().index()];
    WrittenReply reply(client, mark);
    std::string_view rest = reply.bytes();
    if (!is_error_reply(rest)) {
      thread.found.clear();
      if (read.kind == ReadKind::mget) {
        rest.remove_prefix(rest.find('\n') + 1);
        auto miss = thread.missed.begin();
        for (const std::string_view key : read.keys()) {
          const bool missing = miss != thread.missed.end() && *miss == key.data();
          miss += missing;
          thread.found.push_back({wire::take_reply(rest), missing});
        }
      } else {
        thread.found.push_back({rest, !thread.missed.empty()});
      }
      observer_->review(client, read, thread.found, reply);
    }
    thread.missed.clear();
  }

  /// Calls `visit` under the lock of each key in turn, and then posts `done`, which holds none.
  void for_each_key(int db, std::span<const std::string_view> keys,
                    std::function<void(Context&, size_t)> visit, std::function<void()> done) {
    struct Job {
      std::function<void(Context&, size_t)> visit;
      std::function<void()> done;
      size_t left;
    };
    Client& client = *threads_[wire::EventLoop::current()->index()].own_client;
    if (keys.empty()) return client.loop().post(std::move(done));
    const auto job = std::make_shared<Job>(Job{std::move(visit), std::move(done), keys.size()});
    for (size_t at = 0; at < keys.size(); ++at) {
      engine_.run_with_key(client, std::string(keys[at]), [job, db, at](Context& ctx) {
        ctx.db = db;
        job->visit(ctx, at);
        if (--job->left == 0) ctx.client.loop().post(std::move(job->done));
      });
    }
  }

  static std::pair<std::string, bool> look_at(Context& ctx, const Read& read,
                                              std::string_view key) {
    const backend::Entry* entry = ctx.peek(key);
    if (!entry) return {nil_reply(read), true};
    if (read.kind == ReadKind::mget) {
      return {entry->is_string() ? value_reply(entry->string()) : nil_reply(read), false};
    }
    return {reply_to(ctx, read.words, read.protocol), false};
  }

  static std::string reply_to(Context& ctx, wire::Args words, wire::Protocol protocol) {
    wire::Buffer buffer;
    wire::Reply out(buffer, protocol);
    static_cast<void>(ctx.engine.invoke(ctx, Request::of(words), out));
    return std::string(buffer.view());
  }

  static void put_hash(Context& ctx, const Item& item) {
    const auto run = [&](const std::vector<std::string_view>& words) {
      reply_to(ctx, words, wire::Protocol::resp2);
    };
    std::vector<std::string_view> hset{"HSET", item.key};
    for (const auto& [name, value] : item.fields) hset.insert(hset.end(), {name, value});
    // No copy of the data may get the hash without its deadline.
    const backend::ChangeLog::Unit together(ctx);
    if (item.replace) run({"DEL", item.key});
    run(hset);
    if (item.ttl) run({"PEXPIRE", item.key, std::to_string(item.ttl->count())});
  }

  bool put(Context& ctx, const Item& item) {
    if (engine_.out_of_memory() || engine_.pause().holds_writes(ctx.now)) return false;
    if (!engine_.check_writable().ok()) return false;
    backend::Entry* old = ctx.peek(item.key);
    if ((old && !item.replace) || !item.still_wanted()) return false;
    if (!item.fields.empty()) {
      put_hash(ctx, item);
      return true;
    }
    if (wire::memory_is_capped) {
      const std::array<std::string_view, 3> words{"SET", item.key, item.value};
      const bool fits = backend::check_room_for(ctx, Request::of(words)).ok();
      backend::release_room(ctx);
      if (!fits) return false;
    }
    ctx.log_string(*ctx.store_string(item.key, old, item.value,
                                     item.ttl ? ctx.now + item.ttl->count() : backend::never));
    ctx.changed(item.key, backend::Event::string, "set");
    return true;
  }

  backend::Engine engine_;
  std::vector<Thread> threads_;
  UpstreamObserver* observer_ = nullptr;
  wire::Timer sampler_;
  bool sampling_ = false;
  mutable std::mutex health_mutex_;
  BackendHealth health_{.nodes = {{.address = "embedded", .up = true}}, .store_bytes = 0};
};

}  // namespace

Status check_embedded(const Config& config) {
  TRY(engine_config(config));
  return {};
}

Result<std::unique_ptr<Upstream>> open_embedded(wire::Server& server, const Config& config,
                                                std::function<std::string()> protection_info) {
  backend::Config options = TRY(engine_config(config));
  std::error_code error;
  std::filesystem::current_path(options.dir, error);
  if (error) return fail("cannot change to dir {}: {}", options.dir, error.message());
  TRY(backend::configure_server(server, options));
  auto embedded =
      std::make_unique<Embedded>(server, std::move(options), std::move(protection_info));
  TRY(embedded->load());
  return embedded;
}

}  // namespace seawall::proxy
