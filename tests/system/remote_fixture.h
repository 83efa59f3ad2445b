#pragma once

#include <gmock/gmock.h>

#include "tests/support/servers.h"
#include "tests/system/backend_kinds.h"

namespace seawall::test {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// A gateway on two threads before real Redis. In a cluster, the keys "b", "c" and "a" are on
/// nodes 0, 1 and 2, and so are those with these tags.
class RemoteTest : public testing::TestWithParam<BackendKind> {
 protected:
  /// `more` goes on in the [backend] table.
  void start(const std::string& more = "timeout = '10s'\n", int replicas = 0) {
    backend = start_backend(GetParam(), replicas);
    open_gateway(more);
  }
  void open_gateway(const std::string& more, const std::string& gateway_keys = "") {
    gateway.emplace(
        start_gateway("[gateway]\nthreads = 2\n" + gateway_keys + backend->toml() + more));
  }

  Client connect() const { return gateway->connect(); }
  bool is_cluster() const { return GetParam() == BackendKind::cluster; }
  /// The primary of the key "b", and its first replica.
  Server& primary() const { return backend->node(0); }
  Server& replica() const {
    return backend->node(is_cluster() ? RemoteBackend::cluster_shards : 1);
  }

  /// A number in INFO; 0 if it has none of that name.
  static int64_t figure(const Server& server, const std::string& name) {
    const std::string info = server.connect().run({"info", "all"}).text;
    const size_t at = info.find("\n" + name);
    return at == std::string::npos ? 0 : std::stoll(info.substr(at + 1 + name.size()));
  }
  static int64_t gets(const Server& server) { return figure(server, "cmdstat_get:calls="); }
  /// The replies to a pipeline, as one text.
  static std::string replies(Client& client, const std::vector<Command>& commands) {
    std::string text;
    for (const Reply& reply : client.pipeline(commands))
      text += (text.empty() ? "" : " ") + reply.str();
    return text;
  }

  std::unique_ptr<RemoteBackend> backend;
  std::optional<Server> gateway;
};

}  // namespace seawall::test
