#pragma once

#include <memory>

#include "loadtest/harness/client.h"
#include "loadtest/harness/process.h"

namespace seawall::loadtest {

/// A running RESP server, with a folder and a port of its own.
class Server {
 public:
  /// Runs `launch` in `folder`, and returns once it listens on `port`.
  Server(Launch launch, uint16_t port, std::unique_ptr<TempFolder> folder);

  uint16_t port() const { return port_; }
  Client connect() const { return Client(port_, with_tls); }
  Process& process() const { return *process_; }
  const TempFolder& folder() const { return *folder_; }
  /// Kills the process if it still runs, and starts it again with the same folder and port.
  void restart();

  bool with_tls = false;

 private:
  Launch launch_;
  uint16_t port_;
  std::unique_ptr<TempFolder> folder_;
  std::unique_ptr<Process> process_;
};

/// Starts a program that takes redis-server's command line, with timed snapshots off.
Server start_redis_like(Launch launch);

/// Starts the gateway with the configuration `toml`, to which this adds `listen` under [gateway],
/// and turns the admin port off unless `toml` has an [admin] table.
Server start_gateway(Launch launch, std::string toml);

}  // namespace seawall::loadtest
