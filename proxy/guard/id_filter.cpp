#include "proxy/guard/id_filter.h"

#include "filters/bloom.h"
#include "filters/cuckoo.h"
#include "wire/random.h"

namespace seawall::proxy {
namespace {

constexpr size_t first_capacity = 100'000;
constexpr size_t least_capacity = 1024;
constexpr size_t max_filter_bytes = size_t{2} << 30;
constexpr size_t layers_when_outgrown = 3;
constexpr size_t max_set_aside = 131'072;

std::unique_ptr<filters::Filter> make_filter(const FilterConfig& config, size_t capacity) {
  // A new seed each time, so that no absent id stays a false positive for good.
  const filters::FilterOptions options{.capacity = capacity,
                                       .error_rate = config.error_rate,
                                       .seed = random_bits(),
                                       .max_bytes = max_filter_bytes};
  if (config.kind == FilterConfig::Kind::cuckoo) {
    return std::make_unique<filters::CuckooFilter>(options);
  }
  return std::make_unique<filters::BloomFilter>(options);
}

}  // namespace

IdFilter::IdFilter(const RuleConfig& config) : config_(config) {
  if (config.feed && config.filter->kind == FilterConfig::Kind::cuckoo && !from_file()) {
    aside_.emplace(max_set_aside);
  }
}

void IdFilter::Generation::add(std::string_view id) {
  if (!ids->contains(id) && ids->add(id) == filters::Added::full) overflowed = true;
}

/// A file has no database to say that 007 is 7, so there the rule's `id` does.
template <class Use>
auto IdFilter::with_spelling(std::string_view id, Use use) const {
  return from_file() ? use(config_.id.normalise(id)) : use(id);
}

Verdict IdFilter::judge(std::string_view id, const Executor& clock) const {
  const std::shared_lock lock(generations_);
  if (!live_ || live_->overflowed) return Verdict::pass;
  if (with_spelling(id, [&](std::string_view spelt) { return live_->ids->contains(spelt); })) {
    return aside_ && aside_->contains(hash_key(id)) ? Verdict::suspect : Verdict::pass;
  }
  if (from_file()) return Verdict::absent;
  const bool vouches = clock.now() < live_->current_at.load() + config_.filter->max_lag;
  return vouches && matches_only_itself(live_->type, id) ? Verdict::absent : Verdict::suspect;
}

void IdFilter::confirm_current(Time time) {
  const std::shared_lock lock(generations_);
  if (live_ && live_->follows_feed && time > live_->current_at.load()) live_->current_at = time;
}

void IdFilter::note_gap() {
  const std::shared_lock lock(generations_);
  for (Generation* generation : {live_.get(), next_.get()}) {
    if (generation) generation->follows_feed = false;
  }
}

void IdFilter::set_aside(std::string_view id) {
  if (aside_) aside_->add(hash_key(id));
}

void IdFilter::add(std::string_view id) {
  if (aside_) aside_->remove(hash_key(id));
  with_spelling(id, [&](std::string_view spelt) {
    const std::shared_lock lock(generations_);
    for (Generation* generation : {live_.get(), next_.get()}) {
      if (!generation || generation->ids->contains(spelt)) continue;
      const std::lock_guard only_writer(adding_);
      generation->add(spelt);
    }
  });
}

void IdFilter::begin_rebuild(Time now) {
  size_t capacity = first_capacity;
  if (const std::shared_lock lock(generations_); live_) {
    capacity = std::max(live_->ids->size() + live_->ids->size() / 8, least_capacity);
  }
  auto next = std::make_unique<Generation>();
  next->ids = make_filter(*config_.filter, capacity);
  next->current_at = now;
  const std::lock_guard lock(generations_);
  next_.swap(next);
}

void IdFilter::add_listed(std::string_view id) {
  with_spelling(id, [&](std::string_view spelt) {
    const std::lock_guard only_writer(adding_);
    next_->add(spelt);
  });
}

Status IdFilter::commit_rebuild(IdType type) {
  std::unique_ptr<Generation> old;
  const std::lock_guard lock(generations_);
  next_->type = type;
  old = std::exchange(live_, std::move(next_));
  if (live_->overflowed) return fail("the ids need more than {} GB", max_filter_bytes >> 30);
  return {};
}

void IdFilter::abandon_rebuild() {
  const std::lock_guard lock(generations_);
  next_.reset();
}

void IdFilter::clear() {
  const std::lock_guard lock(generations_);
  live_.reset();
}

bool IdFilter::is_outgrown() const {
  const std::shared_lock lock(generations_);
  return live_ && live_->ids->layer_count() >= layers_when_outgrown;
}

IdFilter::Size IdFilter::size() const {
  const std::shared_lock lock(generations_);
  if (!live_) return {};
  return {live_->ids->size(), live_->ids->capacity(), live_->ids->memory_bytes()};
}

}  // namespace seawall::proxy
