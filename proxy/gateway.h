#pragma once

#include <atomic>
#include <thread>

#include "proxy/admin/admin_server.h"
#include "proxy/guarded_service.h"
#include "proxy/loop_executor.h"
#include "wire/session/server.h"

namespace seawall::proxy {

/// The running gateway: its server, backend, origins, guard and admin listener.
class Gateway final : public Console {
 public:
  /// All that can be checked of `config` beyond its file, without connecting to anything.
  static Status check(const Config& config);
  /// Returns once clients are served.
  static Result<std::unique_ptr<Gateway>> start(Config config);

  explicit Gateway(Config config);
  ~Gateway() { stop(); }

  /// Stops accepting, answers what is in flight, and has the backend keep its data. If that cannot
  /// be done, the gateway goes on and this is false.
  bool drain();
  /// Closes the listeners and the clients, and ends every thread.
  void stop();
  wire::Server& server() { return server_; }

  std::shared_ptr<const Setup> setup() const override;
  const Guard& guard() const override { return *guard_; }
  Readiness readiness() const override;
  Vitals vitals() const override;
  void reload(std::function<void(Result<std::vector<std::string>>)> done) override;

 private:
  Status assemble();
  Status start_admin();
  Status serve();
  Status listen();
  void await_readiness(Time give_up);

  /// These are in gateway_reload.cpp.
  Result<std::vector<std::string>> reload_now();
  static Result<Origins> open_origins(const Config& config, const Setup& previous);
  void put_in_force(std::shared_ptr<const Setup> next);
  void start_rules(const Guard::Rules& rules);
  void free_retired();

  /// The backend refers to it, and reloads are compared with it.
  const Config started_;
  wire::Server server_;
  wire::EventLoop worker_loop_;
  LoopExecutor worker_{worker_loop_};
  const Time began_ = worker_.now();
  std::vector<std::unique_ptr<LoopExecutor>> executors_;
  std::vector<Executor*> loops_;
  std::unique_ptr<Upstream> upstream_;
  std::unique_ptr<Guard> guard_;
  SeawallCommands commands_{*this};
  std::unique_ptr<GuardedService> service_;
  std::atomic<bool> warmed_ = false;
  std::atomic<bool> draining_ = false;

  /// Held through a start, a reload or a drain. It guards the next three.
  std::mutex changing_;
  std::map<const Rule*, std::unique_ptr<Feed>> feeds_;
  /// Origins of earlier files, until their retired rules are gone.
  std::vector<std::shared_ptr<Origin>> retired_origins_;
  bool will_free_retired_ = false;

  /// Guards the next three.
  mutable std::mutex current_;
  std::shared_ptr<const Setup> setup_ = std::make_shared<const Setup>();
  std::shared_ptr<RateLimiter> limiter_;
  Reloads reloads_;

  std::unique_ptr<AdminServer> admin_;
  std::thread worker_thread_;
};

}  // namespace seawall::proxy
