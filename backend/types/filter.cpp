#include "backend/types/filter.h"

#include <utility>

#include "backend/store/memory.h"

namespace seawall::backend {

using filters::BloomFilter;
using filters::CuckooFilter;

Filter::Settings Filter::Settings::defaults(Kind kind) {
  if (kind == Kind::bloom) {
    return {kind, {.capacity = 100, .error_rate = 0.01, .expansion = 2, .max_bytes = max_bytes}};
  }
  Settings settings{kind, {.capacity = 1024, .expansion = 1, .max_bytes = max_bytes}};
  settings.set_bucket_size(2);
  settings.max_iterations = 20;
  return settings;
}

// Our buckets have a size of their own; we keep to the error rate that RedisBloom has with these.
void Filter::Settings::set_bucket_size(int64_t slots) {
  bucket_size = slots;
  options.error_rate = 2.0 * static_cast<double>(slots) / 255;
}

size_t Filter::Settings::first_bytes() const {
  return kind == Kind::bloom ? BloomFilter::first_bytes(options)
                             : CuckooFilter::first_bytes(options);
}

filters::Filter& Filter::State::any() {
  return std::visit([](auto& held) -> filters::Filter& { return held; }, layers);
}

Filter::Filter(const Settings& settings)
    : Filter(settings.kind == Kind::bloom
                 ? std::make_unique<State>(settings, std::in_place_type<BloomFilter>)
                 : std::make_unique<State>(settings, std::in_place_type<CuckooFilter>)) {}

Filter::Filter(std::unique_ptr<State> state) : state_(std::move(state)) {
  state_->counted_bytes = 0;
  recount();
}

Filter::~Filter() { memory::adjust(-static_cast<int64_t>(memory_usage())); }

void Filter::recount() {
  const size_t bytes = sizeof(State) + layers().memory_bytes();
  memory::adjust(static_cast<int64_t>(bytes - std::exchange(state_->counted_bytes, bytes)));
}

filters::Added Filter::add(std::string_view item) {
  const filters::Added added = state_->any().add(item);
  if (added != filters::Added::already) recount();
  return added;
}

bool Filter::remove(std::string_view item) {
  const bool found = std::get<CuckooFilter>(state_->layers).remove(item);
  state_->removed += found;
  return found;
}

std::vector<filters::LayerImage> Filter::layer_images() const {
  return std::visit([](const auto& held) { return held.images(); }, state_->layers);
}

bool Filter::restore_layer(size_t index, const filters::LayerImage& image) {
  const bool fits =
      std::visit([&](auto& held) { return held.restore(index, image); }, state_->layers);
  recount();
  return fits;
}

}  // namespace seawall::backend
