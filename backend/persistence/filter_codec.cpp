#include "backend/persistence/filter_codec.h"

#include <cmath>

// The module's id, then fields that each start with their Tag: the kind, the settings and the count
// of removals; the number of layers, and from the oldest on, each one's count of items and bytes.
namespace seawall::backend::rdb {
namespace {

enum class Tag : uint8_t { end = 0, number = 2, string = 5 };

// A module's id is nine letters of six bits each, and a version of ten bits.
constexpr std::string_view letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr int version_bits = 10;

constexpr uint64_t own_id = [] {
  uint64_t id = 0;
  for (const char letter : std::string_view("seawall-f")) id = id << 6 | letters.find(letter);
  return id << version_bits | 1;
}();

Error damaged() { return fail("a filter is damaged"); }

Status expect(Reader& in, Tag tag) {
  return TRY(in.length()) == static_cast<uint64_t>(tag) ? Status() : damaged();
}

Result<uint64_t> read_number(Reader& in, uint64_t max = UINT64_MAX) {
  TRY(expect(in, Tag::number));
  const uint64_t number = TRY(in.length());
  if (number > max) return damaged();
  return number;
}

void write_number(Writer& out, uint64_t number) {
  out.length(static_cast<uint64_t>(Tag::number));
  out.length(number);
}

Result<Filter::Settings> read_settings(Reader& in) {
  auto settings = Filter::Settings::defaults(static_cast<Filter::Kind>(TRY(read_number(in, 1))));
  settings.options.capacity = TRY(read_number(in));
  settings.options.error_rate = std::bit_cast<double>(TRY(read_number(in)));
  settings.options.expansion = TRY(read_number(in, UINT32_MAX));
  settings.options.seed = TRY(read_number(in));
  settings.bucket_size = TRY(read_number(in, INT64_MAX));
  settings.max_iterations = TRY(read_number(in, INT64_MAX));
  const bool lacks_buckets = settings.kind == Filter::Kind::cuckoo && settings.bucket_size == 0;
  if (lacks_buckets || std::isnan(settings.options.error_rate)) return damaged();
  return settings;
}

}  // namespace

Error foreign_module(uint64_t id) {
  std::string name;
  for (int shift = 58; shift >= version_bits; shift -= 6) name += letters[id >> shift & 63];
  return fail("it has data of the module type '{}', which Seawall cannot read", name);
}

Result<Filter> read_module_value(Reader& in) {
  if (const uint64_t id = TRY(in.length()); id != own_id) return foreign_module(id);
  const Filter::Settings settings = TRY(read_settings(in));
  const uint64_t removed = TRY(read_number(in));
  const uint64_t layers = TRY(read_number(in));
  std::optional<Filter> filter;
  std::string scratch;
  for (uint64_t index = 0; index < layers; ++index) {
    filters::LayerImage layer{TRY(read_number(in))};
    TRY(expect(in, Tag::string));
    layer.bytes = TRY(in.string(scratch));
    if (!filter && layer.bytes.size() != settings.first_bytes()) return damaged();
    if (!filter) filter.emplace(settings);
    if (!filter->restore_layer(index, layer)) return damaged();
  }
  TRY(expect(in, Tag::end));
  if (!filter) return damaged();
  filter->restore_removed(removed);
  return std::move(*filter);
}

void write_value(Writer& out, const Filter& filter) {
  const Filter::Settings& settings = filter.settings();
  const std::vector<filters::LayerImage> layers = filter.layer_images();
  out.length(own_id);
  for (const uint64_t number : std::initializer_list<uint64_t>{
           static_cast<uint64_t>(settings.kind), settings.options.capacity,
           std::bit_cast<uint64_t>(settings.options.error_rate), settings.options.expansion,
           settings.options.seed, static_cast<uint64_t>(settings.bucket_size),
           static_cast<uint64_t>(settings.max_iterations), filter.removed(), layers.size()}) {
    write_number(out, number);
  }
  for (const filters::LayerImage& layer : layers) {
    write_number(out, layer.ids);
    out.length(static_cast<uint64_t>(Tag::string));
    out.string(layer.bytes);
  }
  out.length(static_cast<uint64_t>(Tag::end));
}

}  // namespace seawall::backend::rdb
