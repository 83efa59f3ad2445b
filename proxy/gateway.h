#pragma once

#include <atomic>
#include <thread>

#include "proxy/admin/admin_server.h"
#include "proxy/guarded_service.h"
#include "proxy/loop_executor.h"
#include "wire/session/server.h"

namespace seawall::proxy {

/// The running gateway: its server, backend, origins, guard and admin listener.
class Gateway {
 public:
  /// All that can be checked of `config` beyond its file, without connecting to anything.
  static Status check(const Config& config);
  /// Returns once clients are served.
  static Result<std::unique_ptr<Gateway>> start(Config config);

  explicit Gateway(Config config);
  ~Gateway() { stop(); }

  /// Closes the listeners and the clients, and ends every thread.
  void stop();
  /// Call before `stop`. False if the backend cannot keep its data; the gateway then goes on.
  bool keep_data() { return upstream_->shut_down(); }

 private:
  Status assemble();
  Status start_admin();
  Status open_feeds();
  Status listen();
  void await_readiness(Time give_up);

  const Config config_;
  wire::Server server_;
  wire::EventLoop worker_loop_;
  LoopExecutor worker_{worker_loop_};
  std::vector<std::unique_ptr<LoopExecutor>> executors_;
  std::vector<Executor*> loops_;
  std::unique_ptr<Upstream> upstream_;
  Origins origins_;
  std::unique_ptr<Guard> guard_;
  std::vector<std::unique_ptr<Feed>> feeds_;
  std::unique_ptr<SeawallCommands> commands_;
  std::unique_ptr<GuardedService> service_;
  std::atomic<bool> ready_ = false;
  std::unique_ptr<AdminServer> admin_;
  std::thread worker_thread_;
};

}  // namespace seawall::proxy
