#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/system/protection_fixture.h"

namespace seawall::test {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct HttpReply {
  int status;
  std::string headers;
  std::string body;
};

/// A gateway with its admin listener, whose file in `folder` a test may write again.
class OperationsTest : public GatewayTest {
 protected:
  /// Writes the file: `settings` under [gateway], the backend, the origin "shop", then `tables`.
  void write(const std::string& tables, const std::string& settings = "") const;
  /// Writes it, and starts the gateway on it.
  void launch(const std::string& tables, const std::string& settings = "");
  /// As `launch`, and waits until it is ready.
  void run(const std::string& tables, const std::string& settings = "");
  /// Writes it, and gives the reply to SEAWALL RELOAD.
  Reply reload(const std::string& tables, const std::string& settings = "") const;

  /// `headers` are whole lines.
  HttpReply http(const std::string& path, const std::string& headers = "",
                 const std::string& method = "GET") const;
  [[nodiscard]] bool readiness_becomes(const std::string& text) const;
  /// The value of a series, such as `clients` or `hits_total{rule="p:*"}`; -1 if there is none.
  double metric(const std::string& series) const;

  /// A connection for each of `readers` that waits for `key`, whose lease somebody else holds.
  std::vector<Client> hold_readers(const std::string& key, int readers) const;

  uint16_t port = free_port();
  uint16_t admin_port = free_port();
  std::string listen = fmt::format("'127.0.0.1:{}'", port);
};

/// For what does not depend on the backend.
inline auto one_backend() { return testing::Values(BackendKind::embedded); }
/// The two implementations of a backend.
inline auto both_upstreams() {
  return testing::Values(BackendKind::embedded, BackendKind::standalone);
}

inline std::string rule_on(const std::string& match, const std::string& lines = "") {
  return fmt::format("[[rule]]\nmatch = '{}'\n{}\n", match, lines);
}

}  // namespace seawall::test
