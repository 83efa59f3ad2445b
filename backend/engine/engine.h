#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "backend/commands/context.h"
#include "backend/engine/gate.h"
#include "backend/store/reclaimer.h"
#include "wire/session/client.h"
#include "wire/session/service.h"

namespace seawall::backend {

class Cluster;
class Diagnostics;
class ChangeLog;
class Persistence;
class Replication;
class Interests;
class Migrations;
class PubSub;
class Tracking;
struct LockPlan;
struct Scripting;

inline bool permits(Enabled setting, const wire::Client& client) {
  return setting == Enabled::yes || (setting == Enabled::local && client.endpoints().is_local);
}

/// CLIENT PAUSE.
struct Pause {
  Deadline until = 0;
  bool reads_too = false;

  bool holds_writes(Deadline now) const { return now < until; }
};

/// SHUTDOWN.
struct Shutdown {
  /// Is told if it fails.
  std::shared_ptr<wire::Client> client;
  /// By default, whether there are save points.
  std::optional<bool> save;
  /// Does not wait for replicas.
  bool now = false;
  /// Ends even if the data cannot be kept.
  bool force = false;
};

/// The bundled backend: a store that all of a server's threads share, as their Service.
///
/// The thread that read a request runs it. It passes the gate and locks the stripes of the
/// request's keys; a command flagged `exclusive` closes the gate instead and runs alone. So does a
/// write that a blocked client waits for, which lets that client be served before anyone else can
/// take what was written. With one thread every command is alone, and nothing is locked.
///
/// Call it only on the server's threads, and stop the server before destroying it.
class Engine final : public wire::Service {
 public:
  Engine(wire::Server& server, Config config);
  ~Engine() override;

  bool serves(const wire::Command& command) const override { return handlers_[command.id]; }
  void prepare(wire::Client& client, std::span<wire::Request> requests) override;
  void prefetch(wire::Client& client, std::span<wire::Request> requests, int step) override;
  wire::Progress execute(wire::Client& client, const wire::Request& request) override;
  void reject(wire::Client& client, const wire::Request& request, std::string_view error) override;
  void end_batch(wire::Client& client) override;
  void reset(wire::Client& client) override;
  void closed(wire::Client& client) override { reset(client); }

  /// Runs a command for a caller that holds what it needs: a transaction, a script or a task.
  /// An error is written to `out` as well as returned.
  Outcome invoke(Context& ctx, const wire::Request& request, Reply& out);

  /// Runs a task for `client`, on its thread: at once if the gate allows, or else as soon as it
  /// does. It holds no stripe, or runs alone, or holds the stripe of `key`.
  using Task = std::function<void(Context&)>;
  void run_shared(wire::Client& client, Task task);
  void run_alone(wire::Client& client, Task task);
  void run_with_key(wire::Client& client, std::string key, Task task);

  /// Before the server starts: reads the data files, and starts persistence and replication.
  Status load();
  /// From outside the loops: lets replicas catch up, writes the data files and stops the server.
  /// If the data cannot be kept, it returns false and the server goes on.
  bool shut_down();
  /// Has the program call `shut_down`, which then follows this plan.
  void plan_shutdown(Shutdown how);
  /// Whether a running script must end now, for a shutdown. What it has written is then not logged.
  bool cuts_script(Context& ctx, bool has_written);
  /// Alone, after a change that persistence or replication must act on; or soon, from any thread.
  void tend(Context& ctx);
  void tend_soon();
  /// Within the gate: the error that a write gets now, if any.
  Status check_writable() const;

  /// Set both before the server starts. `extra_info` gives the lines of INFO's "Protection".
  void observe(KeyObserver& observer) { observer_ = &observer; }
  std::function<std::string()> extra_info;

  /// While a script is past busy-reply-threshold: the error that other clients get; else null.
  void set_busy(const char* error);
  const char* busy_error() const { return busy_error_; }
  /// Whether the store is past maxmemory. Within the gate.
  bool out_of_memory() const;
  /// Lets every client that CLIENT PAUSE holds try again.
  void release_paused();
  /// For tests: moves the store's clock forward.
  void advance_clock(int64_t milliseconds) { clock_offset_ += milliseconds; }

  /// Read within the gate; change alone.
  Config& config() { return config_; }
  Pause& pause() { return pause_; }
  bool sweeps_expired_keys = true;
  bool logs_changes = false;

  wire::Server& server() const { return server_; }
  std::span<const std::unique_ptr<Worker>> workers() const { return workers_; }
  KeyObserver* observer() const { return observer_; }
  Reclaimer& reclaimer() { return reclaimer_; }
  Interests& interests() { return *interests_; }
  PubSub& pubsub() { return *pubsub_; }
  Tracking& tracking() { return *tracking_; }
  Diagnostics& diagnostics() { return *diagnostics_; }
  Scripting& scripting() { return *scripting_; }
  ChangeLog& change_log() { return *change_log_; }
  Persistence& persistence() { return *persistence_; }
  Replication& replication() { return *replication_; }
  Migrations& migrations() { return *migrations_; }
  /// Null outside a cluster.
  Cluster* cluster() { return cluster_.get(); }

 private:
  Context context_for(wire::Client& client);
  wire::Progress run(Context& ctx, const wire::Request& request);
  wire::Progress run_hot_read(Context& ctx, const wire::Request& request);
  wire::Progress run_planned(Context& ctx, const wire::Request& request);
  wire::Progress run_behind_gate(Context& ctx, const wire::Request& request);
  wire::Progress turn_away(wire::Client& client, const wire::Request& request);
  void serve_ready_keys(Context& ctx);
  void tick(Worker& worker);

  // In screening.cpp: the reasons for which a request does not simply run.
  std::optional<wire::Progress> screen(Context& ctx, const wire::Request& request);
  /// What can only be told once the request's keys are locked.
  std::optional<wire::Progress> screen_keys(Context& ctx, const wire::Request& request);
  std::string objection(Context& ctx, const wire::Request& request);
  Status check_hindrances(uint32_t flags) const;
  wire::Progress hold_paused(Context& ctx, int64_t milliseconds);
  void queue(wire::Client& client, const wire::Request& request);

  // In upkeep.cpp.
  /// From outside the loops. A script that holds the gate is cut short.
  void run_and_wait(const Task& task);
  Status write_last_files(Context& ctx, const Shutdown& how);

  wire::Server& server_;
  Config config_;
  Pause pause_;
  /// A command with one of these flags may be refused or held by persistence or replication.
  uint32_t hindered_ = 0;
  /// In a cluster, and during a MIGRATE.
  bool screens_keys_ = false;
  KeyObserver* observer_ = nullptr;
  Relaxed<int64_t> clock_offset_;
  std::atomic<const char*> busy_error_ = nullptr;
  /// By command id.
  std::vector<Handler> handlers_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unique_ptr<Interests> interests_;
  std::unique_ptr<PubSub> pubsub_;
  std::unique_ptr<Tracking> tracking_;
  std::unique_ptr<Diagnostics> diagnostics_;
  std::unique_ptr<Scripting> scripting_;
  Gate gate_;
  Keyspace keyspace_;
  Reclaimer reclaimer_;
  wire::Timer upkeep_{server_.loop(0)};
  std::atomic<bool> tending_due_ = false;
  std::mutex shutdown_mutex_;
  std::vector<Shutdown> planned_shutdowns_;
  bool shut_down_ = false;
  std::atomic<bool> shutdown_waits_ = false;
  bool script_was_cut_ = false;
  std::unique_ptr<Replication> replication_;
  std::unique_ptr<ChangeLog> change_log_;
  std::unique_ptr<Persistence> persistence_;
  std::unique_ptr<Migrations> migrations_;
  std::shared_ptr<Cluster> cluster_;
};

}  // namespace seawall::backend
