// seawall-node: the bundled backend as a server of its own.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "backend/config/apply.h"
#include "backend/config/config_file.h"
#include "backend/engine/engine.h"
#include "backend/persistence/recovery.h"
#include "backend/sentinel/service.h"
#include "backend/sentinel/setup.h"
#include "wire/log.h"
#include "wire/process.h"
#include "wire/version.h"

namespace seawall::backend {
namespace {

constexpr std::string_view usage = R"(usage: seawall-node [redis.conf | -] [--directive value ...]
       seawall-node sentinel.conf --sentinel [--directive value ...]
       seawall-node --check-rdb FILE
       seawall-node --check-aof [--fix] FILE
       seawall-node --version | --help

Serves Seawall's store to Redis clients. It takes redis-server's configuration file and
command line, as in: seawall-node --port 7000 --maxmemory 1gb
With --sentinel it watches primaries instead, and replaces one that fails.
)";

Status listen(wire::Server& server, const Config& config) {
  TRY(listen_on_tcp(server, config));
  if (!config.unixsocket.empty())
    return server.listen_unix(config.unixsocket, config.unixsocketperm);
  return server.port() + server.tls_port() != 0
             ? Status()
             : Error("the configuration gives nothing to listen on");
}

/// Goes on in a child, and returns the descriptor for `leave_terminal`. The parent waits for that
/// call, so that a start that fails still ends with an error.
Result<int> become_daemon(const Config& config) {
  std::array<int, 2> ends{};
  const pid_t child = ::pipe(ends.data()) == 0 ? ::fork() : -1;
  if (child < 0) return fail("cannot become a daemon: {}", std::strerror(errno));
  ::close(ends[child == 0 ? 0 : 1]);
  if (child == 0) {
    ::setsid();
    return ends[1];
  }
  if (char ready = 0; ::read(ends[0], &ready, 1) == 1) std::quick_exit(0);
  return fail("the daemon did not start{}",
              config.logfile.empty() ? "" : "; see " + config.logfile);
}

void leave_terminal(int parent) {
  const int nowhere = ::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere, stream);
  ::close(nowhere);
  std::ignore = ::write(parent, "+", 1);
  ::close(parent);
}

/// Takes up `dir`, `daemonize` and the log. Returns what `become_daemon` has, or -1.
Result<int> settle(Config& config) {
  config.is_node = true;
  apply_log_format(config);
  std::error_code error;
  if (!config.dir.empty()) std::filesystem::current_path(config.dir, error);
  if (error) return fail("cannot change to dir {}: {}", config.dir, error.message());
  config.dir = std::filesystem::current_path();
  if (!config.logfile.empty() && !std::ofstream(config.logfile, std::ios::app)) {
    return fail("cannot open logfile {}: {}", config.logfile, std::strerror(errno));
  }
  // Before any thread starts, since only the caller lives on in the child.
  const int parent = config.daemonize ? TRY(become_daemon(config)) : -1;
  TRY(log::start(config.logfile));
  return parent;
}

/// Serves until a signal to stop comes and `may_end` agrees.
[[noreturn]] void serve(wire::Server& server, wire::Service& service, const Config& config,
                        int parent, const std::function<bool()>& may_end) {
  const std::string pidfile =
      config.pidfile.empty() ? "" : std::filesystem::absolute(config.pidfile).string();
  if (!pidfile.empty() && !(std::ofstream(pidfile) << getpid() << '\n')) {
    log::warning("cannot write pidfile {}: {}", pidfile, std::strerror(errno));
  }
  server.start(service);
  log::info("seawall-node {} on port {} with {} threads", wire::seawall_version(),
            server.port() != 0 ? server.port() : server.tls_port(), server.threads());
  log::info("Ready to accept connections");
  if (parent >= 0) leave_terminal(parent);
  while (wire::wait_for_signal() == SIGHUP || !may_end()) {
  }
  log::info("shutting down");
  std::error_code ignored;
  std::filesystem::remove(pidfile, ignored);
  log::stop();
  // Freeing a large store entry by entry would only delay the exit.
  std::quick_exit(0);
}

Status run_node(Config config) {
  const int parent = TRY(settle(config));
  wire::Server server(config.threads);
  TRY(configure_server(server, config));
  Engine engine(server, config);
  TRY(listen(server, config));
  TRY(engine.load());
  serve(server, engine, config, parent, [&engine] { return engine.shut_down(); });
}

Status run_sentinel(sentinel::Setup setup) {
  Config& config = setup.config;
  const int parent = TRY(settle(config));
  wire::Server server(1);
  TRY(configure_server(server, config));
  sentinel::Station station(server, config);
  sentinel::Service service(station);
  TRY(listen(server, config));
  TRY(station.load(std::move(setup.directives)));
  serve(server, service, config, parent, [&] {
    server.stop();
    if (station.sentinel.has_unsaved_changes()) std::ignore = station.sentinel.save();
    return true;
  });
}

Status run(wire::Args words) {
  const std::string_view first = words.empty() ? "" : words.front();
  if (first == "--help" || first == "-h") {
    fmt::print("{}", usage);
  } else if (first == "--version" || first == "-v") {
    fmt::print("seawall-node {}\n", wire::seawall_version());
  } else if (first == "--check-rdb" || first == "--check-aof") {
    const bool fix = first == "--check-aof" && words.size() > 1 && words[1] == "--fix";
    if (words.size() != 2U + fix) return Error(usage);
    const Path file = std::filesystem::absolute(words.back());
    return first == "--check-rdb" ? check_rdb(file) : check_log(file, fix);
  } else if (sentinel::is_asked_for(words)) {
    return run_sentinel(TRY(sentinel::read_setup(words)));
  } else {
    return run_node(TRY(read_command_line(words)));
  }
  return {};
}

}  // namespace
}  // namespace seawall::backend

int main(int argc, char** argv) {
  seawall::wire::prepare_process();
  const seawall::Status status =
      seawall::backend::run(std::vector<std::string_view>(argv + 1, argv + argc));
  if (!status.ok()) seawall::log::error("{}", status.message());
  seawall::log::stop();
  return status.ok() ? 0 : 1;
}
