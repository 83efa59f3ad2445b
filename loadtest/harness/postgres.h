#pragma once

#include "loadtest/harness/authority.h"
#include "loadtest/harness/process.h"
#include "loadtest/harness/socket.h"

namespace seawall::loadtest {

/// Debian's PostgreSQL with a new, empty database. It takes a second or two to make.
class Postgres {
 public:
  static constexpr std::string_view password = "s3cret-pass";

  Postgres();
  ~Postgres();

  uint16_t port() const { return port_; }
  /// With the user and the password.
  std::string url() const;
  /// Runs any number of statements, and gives what they select: a line a row, `|` between values.
  std::string run(const std::string& sql) const;

  void start();
  void stop();
  /// Starts it again, showing this certificate to clients that ask for TLS.
  void use_tls(const Authority::Identity& own);
  /// Sends `number` to the server and all its children: SIGSTOP freezes it, SIGCONT thaws it.
  void signal(int number);

 private:
  Finished psql(const std::string& sql) const;

  TempFolder folder_;
  std::optional<uid_t> user_;
  uint16_t port_ = free_port();
  std::optional<Process> process_;
};

}  // namespace seawall::loadtest
