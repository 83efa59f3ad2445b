#include "loadtest/harness/postgres.h"

#include <pwd.h>
#include <unistd.h>

#include <sstream>

#include "loadtest/harness/failure.h"
#include "loadtest/harness/wait.h"

namespace seawall::loadtest {
namespace {

/// Debian keeps the server's programs off PATH, in a folder for each version.
std::string program(const std::string& name) {
  for (const auto& version : std::filesystem::directory_iterator("/usr/lib/postgresql")) {
    if (exists(version.path() / "bin/initdb")) return version.path() / "bin" / name;
  }
  throw failure("the package postgresql is not installed");
}

std::string output_of(const Finished& finished) {
  if (finished.exit_code != 0) throw failure("PostgreSQL: {}", finished.output);
  return finished.output.substr(0, finished.output.find_last_not_of('\n') + 1);
}

}  // namespace

Postgres::Postgres() {
  const std::string password_file = folder_.write("password", password);
  // The server refuses to run as root.
  if (geteuid() == 0) {
    const passwd* account = getpwnam("postgres");
    if (!account) throw failure("there is no user postgres");
    user_ = account->pw_uid;
    for (const char* path : {folder_.path().c_str(), password_file.c_str()}) {
      if (chown(path, *user_, -1) != 0) throw system_failure("cannot hand over a folder");
    }
  }
  output_of(run_to_end(
      {.command = {program("initdb"), "--pgdata=data", "--username=app", "--auth=scram-sha-256",
                   "--pwfile=password", "--encoding=UTF8", "--locale=C", "--no-sync"},
       .folder = folder_.path(),
       .user = user_}));
  start();
}

Postgres::~Postgres() { signal(SIGCONT); }

std::string Postgres::url() const {
  return fmt::format("postgresql://app:{}@127.0.0.1:{}/postgres", password, port_);
}

Finished Postgres::psql(const std::string& sql) const {
  return run_to_end({.command = {program("psql"), "--no-psqlrc", "--quiet", "--no-align",
                                 "--tuples-only", "--command", sql, url()},
                     .environment = {"PGCLIENTENCODING=UTF8"}});
}

std::string Postgres::run(const std::string& sql) const { return output_of(psql(sql)); }

void Postgres::start() {
  process_.emplace(Launch{
      .command = {program("postgres"), "-D", "data", "-p", std::to_string(port_),
                  "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off",
                  "--shared_buffers=16MB", "--wal_level=logical"},
      .folder = folder_.path(),
      .user = user_,
      .last_signal = SIGQUIT});
  process_->wait_for_port(port_);
  if (!wait_until([&] { return psql("SELECT 1").exit_code == 0; })) {
    throw failure("PostgreSQL does not get ready:\n{}", process_->output());
  }
}

void Postgres::stop() {
  process_->stop(SIGINT);
  process_.reset();
}

void Postgres::use_tls(const Authority::Identity& own) {
  for (const auto& [from, name] : {std::pair(own.cert, "server.crt"), {own.key, "server.key"}}) {
    const std::filesystem::path copy = folder_ / "data" / name;
    std::filesystem::copy_file(from, copy);
    if (user_ && chown(copy.c_str(), *user_, -1) != 0)
      throw system_failure("cannot hand over a file");
  }
  run("ALTER SYSTEM SET ssl = on");
  stop();
  start();
}

void Postgres::signal(int number) {
  if (!process_) return;
  process_->signal(number);
  std::istringstream children(
      read_file(fmt::format("/proc/{0}/task/{0}/children", process_->pid())));
  for (pid_t child = 0; children >> child;) kill(child, number);
}

}  // namespace seawall::loadtest
