#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "loadtest/harness/remote_backend.h"
#include "tests/support/servers.h"

namespace seawall::test {

using loadtest::says;

/// Redis's sentinels may split their votes, and wait for twice the failover timeout, a few times.
inline constexpr std::chrono::seconds several_elections{90};

inline std::string port_of(const Server& server) { return std::to_string(server.port()); }

inline Server start_sentinel(std::string_view directives) {
  return loadtest::start_sentinel(built("seawall-node"), directives);
}

/// No load makes a server look down to it, until `find_down_after` says otherwise.
inline std::string monitor(const Server& primary, size_t quorum,
                           std::string_view host = "127.0.0.1") {
  return fmt::format("sentinel monitor main {} {} {}\nsentinel failover-timeout main 5000\n", host,
                     primary.port(), quorum);
}

inline void find_down_after(const Server& sentinel, int milliseconds) {
  EXPECT_EQ(sentinel.connect().run({"SENTINEL", "SET", "main", "down-after-milliseconds",
                                    std::to_string(milliseconds)}),
            "OK");
}

[[nodiscard]] inline bool comes_to_say(const Server& server, const Command& command,
                                       std::string_view wanted) {
  return wait_until([&] { return says(server, command, wanted); }, several_elections);
}

[[nodiscard]] inline bool comes_to_name(const Server& sentinel, const Server& primary) {
  return comes_to_say(sentinel, {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"},
                      ", " + port_of(primary) + "]");
}

[[nodiscard]] inline bool comes_to_see_replica(const Server& sentinel) {
  return comes_to_say(sentinel, {"SENTINEL", "REPLICAS", "main"}, "link-status, ok");
}

}  // namespace seawall::test
