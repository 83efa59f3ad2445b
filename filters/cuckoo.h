#pragma once

#include "filters/cuckoo_layer.h"
#include "filters/layered.h"

namespace seawall::filters {

/// A growing cuckoo filter: a Filter that can also forget an id.
class CuckooFilter final : public Layered<CuckooLayer> {
 public:
  explicit CuckooFilter(const FilterOptions& options) : Layered(options) {}

  /// Stores one more copy, even of an id that seems present: it may only look like another one,
  /// which could be removed. A layer holds about eight copies of one id.
  Added add(std::string_view id) override;
  bool contains(std::string_view id) const override;
  /// Drops one copy. Remove only what was added, or an id that looks alike is dropped instead.
  bool remove(std::string_view id);
  /// The copies of `id` and of ids that look alike. No thread may change the filter meanwhile.
  size_t count(std::string_view id) const;
  size_t slots() const;

 private:
  Departures departures_;
};

}  // namespace seawall::filters
