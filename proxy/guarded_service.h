#pragma once

#include <memory>
#include <vector>

#include "proxy/command_roles.h"
#include "proxy/guard/guard.h"
#include "proxy/rate_limiter.h"
#include "proxy/seawall_commands.h"
#include "proxy/upstream/upstream.h"

namespace seawall::wire {
class Server;
}

namespace seawall::proxy {

/// Puts the guard between the clients and the upstream. It jitters TTLs, has reads under a rule
/// reviewed, keeps a connection's own writes from passing its held reads, and forwards the rest.
class GuardedService final : public wire::Service, public UpstreamObserver {
 public:
  /// `loops` has the executor of each of the server's loops.
  GuardedService(Upstream& upstream, Guard& guard, const SeawallCommands& commands,
                 std::span<Executor* const> loops);

  /// While the loops are paused. Null takes the limits away.
  void limit_rates(std::shared_ptr<RateLimiter> limiter) { limiter_ = std::move(limiter); }
  /// From any thread, after a reload: answers the reads that wait for keys which no rule protects.
  void end_needless_waits(wire::Server& server);
  /// On the client's loop. Null if the guard has never reviewed one of its reads.
  static Caller* caller_of(wire::Client& client);

  bool serves(const wire::Command& command) const override {
    return roles_[command.id].effect == CommandRole::Effect::seawall || upstream_.serves(command);
  }
  void prepare(wire::Client& client, std::span<wire::Request> requests) override {
    upstream_.prepare(client, requests);
  }
  void prefetch(wire::Client& client, std::span<wire::Request> requests, int step) override {
    upstream_.prefetch(client, requests, step);
  }
  wire::Progress execute(wire::Client& client, const wire::Request& request) override;
  void reject(wire::Client& client, const wire::Request& request, std::string_view error) override {
    upstream_.reject(client, request, error);
  }
  void end_batch(wire::Client& client) override { upstream_.end_batch(client); }
  void reset(wire::Client& client) override { upstream_.reset(client); }
  void closed(wire::Client& client) override;

  void review(wire::Client& client, const Read& read, std::span<const Found> found,
              ReplySlot& slot) override;
  void changed(wire::Client& client, int db, std::string_view key, Change change) override;
  void flushed(std::optional<int> db) override { guard_.on_flush(db); }
  void changing(int db, std::string_view key, Change change) override {
    if (Rule* const rule = guard_.rule_for(db, key)) rule->before_change(key, change);
  }
  bool heeds(int db, std::string_view key) const override {
    const Rule* const rule = guard_.protector_of(db, key);
    return rule && rule->heeds_changes_of(key);
  }
  void sent_behind(wire::Client& client, int db, const wire::Request& write) override;

 private:
  wire::Progress execute_in_turn(wire::Client& client, const wire::Request& request);
  wire::Progress execute_now(wire::Client& client, const wire::Request& request);
  wire::Progress execute_in_full(wire::Client& client, const wire::Request& request,
                                 CommandRole role);
  wire::Progress forward(wire::Client& client, const wire::Request& request, CommandRole role);
  wire::Progress read(wire::Client& client, const wire::Request& request, ReadKind kind);
  bool answer_from_stand_in(wire::Client& client, const wire::Request& request, ReadKind kind);
  bool absorb_fill(wire::Client& client, const wire::Request& request, TtlCommand command);
  wire::Progress run_seawall(wire::Client& client, const wire::Request& request);

  Upstream& upstream_;
  Guard& guard_;
  std::shared_ptr<RateLimiter> limiter_;
  const SeawallCommands& commands_;
  const bool is_remote_ = upstream_.has_other_writers();
  std::span<Executor* const> loops_;
  std::vector<CommandRole> roles_ = command_roles();
};

}  // namespace seawall::proxy
