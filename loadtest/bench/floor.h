#pragma once

#include <cstdint>

namespace seawall::loadtest {

/// Answers every request of the headline workload with one canned value, for ever, on bare epoll.
/// What that costs is what the kernel costs.
[[noreturn]] void serve_floor(uint16_t port);

}  // namespace seawall::loadtest
