#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/persistence/disk.h"

namespace seawall::backend {

/// Redis 7's list of the files that make up an append-only log: a base and then increments.
struct Manifest {
  struct Part {
    std::string name;
    int64_t sequence = 0;
  };

  static Result<Manifest> read(const Path& path);
  Status write(const Path& path) const;
  /// In the order in which they are loaded.
  std::vector<Part> parts() const;

  std::optional<Part> base;
  std::vector<Part> increments;
};

}  // namespace seawall::backend
