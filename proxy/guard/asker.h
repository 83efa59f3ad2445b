#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "proxy/origin/origin.h"

namespace seawall::proxy {

struct Fetched : Row {
  /// The error is the origin's, and not this row's alone.
  bool origin_failed = false;
  /// There is no row, since another gateway loads the key: the asker should look at the cache.
  bool loaded_elsewhere = false;
};
using SharedRow = std::shared_ptr<const Fetched>;

class RowListener {
 public:
  /// Called on any thread, perhaps under a stage's lock, so it must only hand the row on.
  virtual void deliver(size_t part, SharedRow row) = 0;

 protected:
  ~RowListener() = default;
};

/// Someone who waits for what an origin says of one id, and may give up at any time.
struct Asker {
  std::weak_ptr<RowListener> listener;
  size_t part = 0;
};

/// The most askers, and bytes of their ids, that one stage of one rule queues.
inline constexpr size_t max_askers = 500'000;
inline constexpr size_t max_asked_bytes = size_t{64} << 20;
/// A batch ends with the id that takes it to this, so that long ids cannot fail it for the others.
inline constexpr size_t max_batch_id_bytes = size_t{1} << 20;

inline bool all_gave_up(const std::vector<Asker>& askers) {
  return std::all_of(askers.begin(), askers.end(),
                     [](const Asker& asker) { return asker.listener.expired(); });
}

inline void deliver(const std::vector<Asker>& askers, const SharedRow& row) {
  for (const Asker& asker : askers) {
    if (const auto listener = asker.listener.lock()) listener->deliver(asker.part, row);
  }
}

/// The error of a batch that failed as a whole.
inline std::optional<std::string> failure_of(const std::vector<SharedRow>& rows) {
  return rows[0]->origin_failed ? std::optional(rows[0]->text) : std::nullopt;
}

/// The row for each of `count` ids, with a failure of the whole batch as an error in every one.
inline std::vector<SharedRow> share_rows(Result<std::vector<Row>> rows, size_t count) {
  if (!rows.ok()) {
    const Fetched failure{{Row::Outcome::error, false, rows.message()}, true};
    return {count, std::make_shared<const Fetched>(failure)};
  }
  std::vector<SharedRow> shared;
  shared.reserve(count);
  for (Row& row : *rows) shared.push_back(std::make_shared<const Fetched>(Fetched{std::move(row)}));
  return shared;
}

}  // namespace seawall::proxy
