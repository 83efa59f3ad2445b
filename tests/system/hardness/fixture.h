#pragma once

#include <gmock/gmock.h>

#include "tests/support/sanitizer.h"
#include "tests/support/servers.h"

namespace seawall::test {

inline constexpr size_t megabyte = 1 << 20;

std::string repeated(std::string_view bytes, size_t times);

/// A node, a gateway on the embedded backend, or a gateway before a node. At the end of each test a
/// client that has kept out of it, and a new one, must still be served.
class Hardness : public testing::TestWithParam<std::string> {
 protected:
  /// `limit` is an option of prlimit, for the server that clients talk to.
  void start(const std::string& limit = "--core=0");
  void TearDown() override;

  Client connect() const { return server->connect(); }
  void expect_served();
  void expect_growth_under(size_t bytes) const;

  std::optional<Server> backend;
  std::optional<Server> server;
  std::optional<Client> bystander;

 private:
  size_t resident_at_start_ = 0;
};

}  // namespace seawall::test
