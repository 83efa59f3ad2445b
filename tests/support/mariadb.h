#pragma once

#include "tests/support/authority.h"

namespace seawall::test {

/// Debian's MariaDB with an empty database `shop` and a row binlog. It takes a second or two to
/// make.
class Mariadb {
 public:
  static constexpr std::string_view password = "s3cret-pass";

  Mariadb();

  uint16_t port() const { return port_; }
  /// With the user and the password.
  std::string url() const;
  /// Runs any number of statements, and gives what they select: a line a row, a tab between values.
  std::string run(const std::string& sql) const;

  void start();
  void stop();
  /// Starts it again, showing this certificate to clients that ask for TLS.
  void use_tls(const Authority::Identity& own);
  /// SIGSTOP freezes the server, and SIGCONT thaws it.
  void signal(int number) { process_->signal(number); }

 private:
  TempFolder folder_;
  uint16_t port_ = free_port();
  std::vector<std::string> tls_options_;
  std::unique_ptr<Process> process_;
};

}  // namespace seawall::test
