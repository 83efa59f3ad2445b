#include "proxy/guard/rule.h"

/// What a Rule tells of itself.
namespace seawall::proxy {

Figures Rule::figures() const {
  Figures figures;
  const auto add = [&](std::string_view name, uint64_t value) {
    figures.emplace_back(name, value);
  };
  for (size_t at = 0; at < counter_names.size(); ++at) {
    add(counter_names[at], total(static_cast<Counter>(at)));
  }
  add("hits", hits());
  add("loads", loader_   ? loader_->loaded()
               : shadow_ ? total(Counter::misses)
                         : total(Counter::nils) + total(Counter::early_refreshes));
  add("loads_saved", total(Counter::coalesced) + total(Counter::bad_ids) +
                         total(Counter::filter_rejections) + total(Counter::cached_absences));
  add("shadow", shadow_ != nullptr);
  add("capped_fills", stale_fills_.capped());
  if (loader_) add("circuit_open", loader_->is_circuit_open());
  if (filter_) {
    const IdFilter::Size size = filter_->size();
    add("filter_ids", size.ids);
    add("filter_capacity", size.capacity);
    add("filter_bytes", size.bytes);
    add("filter_building", filter_source_->is_listing());
    add("filter_builds", filter_source_->builds());
  }
  if (warmer_) {
    const Warmer::Progress progress = warmer_->progress();
    add("warmings", warmer_->runs());
    add("warmed_keys", warmer_->warmed());
    add("warming", progress.running);
    add("warming_done", progress.done);
    add("warming_planned", progress.planned);
  }
  if (follower_) {
    add("feed_following", follower_->is_following());
    add("feed_changes", follower_->changes());
  }
  return figures;
}

uint64_t Rule::total(Counter counter) const {
  const uint64_t counted = counters_.total(counter);
  if (counter != Counter::coalesced) return counted;
  return counted + (loader_ ? loader_->coalesced() : 0) + (shadow_ ? shadow_->coalesced() : 0);
}

/// A read is counted before it is known to miss, so the difference can fall for a moment. Whoever
/// scrapes it would take that for a restart.
uint64_t Rule::hits() const {
  const uint64_t reads = total(Counter::reads);
  const uint64_t now = reads - std::min(reads, total(Counter::misses));
  uint64_t most = most_hits_;
  while (most < now && !most_hits_.compare_exchange_weak(most, now)) {
  }
  return std::max(most, now);
}

}  // namespace seawall::proxy
