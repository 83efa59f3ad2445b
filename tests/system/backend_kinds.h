#pragma once

#include <gtest/gtest.h>

#include "loadtest/harness/remote_backend.h"

namespace seawall::test {

using loadtest::RemoteBackend;
using loadtest::says;

enum class BackendKind { standalone, sentinel, cluster, embedded };

inline auto remote_backends() {
  return testing::Values(BackendKind::standalone, BackendKind::sentinel, BackendKind::cluster);
}
/// Sentinel differs from standalone only in how the primary is found.
inline auto remote_shapes() {
  return testing::Values(BackendKind::standalone, BackendKind::cluster);
}
/// Every kind of backend that the protections must hold on.
inline auto all_backends() {
  return testing::Values(BackendKind::embedded, BackendKind::standalone, BackendKind::sentinel,
                         BackendKind::cluster);
}

inline std::string backend_name(const testing::TestParamInfo<BackendKind>& info) {
  return std::array{"standalone", "sentinel", "cluster", "embedded"}[static_cast<int>(info.param)];
}

/// Null for the embedded kind.
inline std::unique_ptr<RemoteBackend> start_backend(BackendKind kind, int replicas = 0) {
  if (kind == BackendKind::embedded) return nullptr;
  return std::make_unique<RemoteBackend>(static_cast<RemoteBackend::Shape>(kind), replicas);
}

}  // namespace seawall::test
