#include "proxy/upstream/remote.h"

#include "proxy/upstream/remote/facade.h"
#include "proxy/upstream/remote/monitor.h"
#include "proxy/upstream/remote/own_calls.h"
#include "proxy/upstream/remote/session.h"

namespace seawall::proxy {
namespace remote {
namespace {

/// For all threads together.
constexpr size_t near_cache_bytes = size_t{64} << 20;

class Remote final : public Upstream {
 public:
  Remote(wire::Server& server, const Config& config, std::function<std::string()> info)
      : shared_(config, server.dialing_tls),
        monitor_(shared_, server.loop(0), [this](const auto& topology) {
          for (const auto& worker : workers_) {
            worker->lane.loop().post([&lane = worker->lane, topology] { lane.adopt(topology); });
          }
        }) {
    shared_.protection_info = std::move(info);
    for (size_t index = 0; index < server.threads(); ++index) {
      workers_.push_back(std::make_unique<Worker>(shared_, server.loop(index),
                                                  near_cache_bytes / server.threads()));
    }
    for (const wire::Command& command : wire::all_commands()) {
      const bool on_one_node = command.route == wire::Route::key ||
                               (command.route == wire::Route::split && !shared_.cluster);
      plans_.push_back(
          {traits_of(command), on_one_node && command.has_keys() && !is_screened(command)});
    }
  }

  bool serves(const wire::Command& command) const override {
    const Catalogue* const catalogue = monitor_.catalogue();
    return !catalogue || command.route == wire::Route::local || catalogue->has(command.name);
  }
  void prepare(Client& /*client*/, std::span<Request> /*requests*/) override {}

  Progress execute(Client& client, const Request& request) override {
    Session& session = session_of(client);
    const Plan plan = plans_[request.command->id];
    if (!plan.is_forwarded || !session.is_plain()) [[unlikely]]
      return execute_in_full(session, request);
    session.pipeline().forward(request, {client.db, client.protocol, {}, plan.traits});
    return session.pipeline().pace();
  }

  Progress read(Client& client, const Request& request, ReadKind kind, bool review_hits) override {
    Session& session = session_of(client);
    const Plan plan = plans_[request.command->id];
    const Errand errand{client.db, client.protocol, kind,
                        plan.traits | traits_of(kind) | trait::guarded |
                            (review_hits ? uint32_t{trait::hits_reviewed} : 0)};
    if (!session.is_plain()) [[unlikely]]
      return session.execute(request, errand);
    if (shared_.uses_near_cache && !review_hits &&
        worker().near_cache.serve(session.pipeline(), request, errand)) {
      return session.pipeline().pace();
    }
    if (!plan.is_forwarded) return session.execute(request, errand);
    session.pipeline().forward(request, errand);
    return session.pipeline().pace();
  }

  void reject(Client& client, const Request& request, std::string_view error) override {
    Session& session = session_of(client);
    takes_more_words(client, request) ? void(execute(client, request))
                                      : session.reject(request, error);
  }
  void reset(Client& client) override { session_of(client).reset(); }
  void closed(Client& client) override {
    if (Session* const session = Session::of(client)) session->close();
  }

  void observe(UpstreamObserver& observer) override { shared_.observer = &observer; }
  void follow_rules(const std::vector<RuleConfig>& rules) override {
    shared_.follow_rules(rules);
    monitor_.follow_rules();
  }
  BackendHealth health() const override { return monitor_.health(); }
  bool has_other_writers() const override { return true; }
  void look(const Read& read, std::function<void(std::span<const Found>)> done) override {
    remote::look(worker().own, read, std::move(done));
  }
  void time_to_live(int db, std::string key,
                    std::function<void(std::optional<Millis>)> done) override {
    remote::time_to_live(worker().own, db, key, std::move(done));
  }
  void store(int db, std::vector<Item> items,
             std::function<void(const std::vector<bool>&)> done) override {
    remote::store(worker().own, db, std::move(items), std::move(done));
  }
  void run(int db, std::vector<Words> commands,
           std::function<void(std::span<const wire::Value>)> done) override {
    remote::run(worker().own, db, commands, std::move(done));
  }

 private:
  struct Plan {
    uint32_t traits;
    /// It goes to the node of its keys, and its reply to the client, as they are.
    bool is_forwarded;
  };

  Worker& worker() const { return *workers_[wire::EventLoop::current()->index()]; }

  Session& session_of(Client& client) {
    if (Session* const session = Session::of(client)) [[likely]]
      return *session;
    auto& sessions = worker().sessions;
    const auto place = sessions.emplace(sessions.end(), worker(), client);
    place->place = place;
    return *place;
  }

  Progress execute_in_full(Session& session, const Request& request) const {
    const wire::Command& command = *request.command;
    if (command.id != wire::unknown_command_id && command.subcommands == 0) {
      return session.execute(request, {});
    }
    if (command.route == wire::Route::local) {
      if (request.args.size() == 1 || is_screened(command)) return session.execute(request, {});
      session.reject(request, wire::unknown_command_error(request));
      return Progress::done;
    }
    const Catalogue* const catalogue = monitor_.catalogue();
    const wire::Command* const row = catalogue ? catalogue->find(request.args) : nullptr;
    if (!row) return session.execute_unknown(request);
    if (row->accepts(request.args.size())) {
      return session.execute({.command = row, .args = request.args, .raw = request.raw}, {});
    }
    session.reject(request, wire::arity_error(*row));
    return Progress::done;
  }

  /// Whether a newer backend has given the command more options than its row allows.
  bool takes_more_words(Client& client, const Request& request) const {
    const wire::Command& command = *request.command;
    const Catalogue* const catalogue = monitor_.catalogue();
    if (!catalogue || !plans_[command.id].is_forwarded || command.arity <= 0 ||
        request.args.size() <= static_cast<size_t>(command.arity) || !client.authenticated() ||
        !client.user().is_unrestricted()) {
      return false;
    }
    const wire::Command* const row = catalogue->find(request.args);
    return row && row->accepts(request.args.size());
  }

  Shared shared_;
  std::vector<Plan> plans_;
  Monitor monitor_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace
}  // namespace remote

std::unique_ptr<Upstream> open_remote(wire::Server& server, const Config& config,
                                      std::function<std::string()> protection_info) {
  return std::make_unique<remote::Remote>(server, config, std::move(protection_info));
}

}  // namespace seawall::proxy
