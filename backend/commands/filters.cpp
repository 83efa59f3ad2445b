// BF.* and CF.*, with RedisBloom's replies.

#include <bit>

#include "backend/commands/context.h"
#include "backend/commands/families.h"
#include "backend/engine/eviction.h"
#include "backend/engine/room.h"
#include "backend/types/filter.h"

namespace seawall::backend {
namespace {

using filters::Added;
using Kind = Filter::Kind;
using Settings = Filter::Settings;
using enum Filter::Kind;

constexpr int64_t max_expansion = 32'768;

template <class T>
Result<T*> of_kind(Result<T*> found, Kind kind) {
  if (found.ok() && *found && (*found)->settings().kind != kind) return wrong_type();
  return found;
}

Result<const Filter*> read(Context& ctx, std::string_view key, Kind kind) {
  return of_kind(ctx.read<Filter>(key), kind);
}

Result<Filter*> create(Context& ctx, std::string_view key, const Settings& settings) {
  const size_t bytes = settings.first_bytes();
  if (bytes > Filter::max_bytes) {
    return fail("ERR a filter takes at most {} MB; lower its capacity or raise its error rate",
                Filter::max_bytes >> 20);
  }
  // A filter in a log has been made already; refusing it would leave this copy different.
  if (!ctx.replaying && ctx.config.maxmemory > 0 && bytes > ctx.config.maxmemory) {
    return Error(out_of_memory_error);
  }
  TRY(check_room(ctx, bytes));
  Filter filter(settings);
  if (filter.layers().layer_count() == 0) return Error("ERR could not create filter");
  return &ctx.store(key, std::move(filter));
}

Status read_error_rate(std::string_view word, Settings& settings) {
  const double rate = TRY(wire::to_real(word, "ERR bad error rate"));
  if (rate <= 0 || rate >= 1) return Error("ERR (0 < error rate range < 1)");
  if (rate < filters::min_error_rate) {
    return fail("ERR the lowest error rate is {}", filters::min_error_rate);
  }
  settings.options.error_rate = rate;
  return {};
}

Status read_capacity(std::string_view word, Settings& settings) {
  const auto capacity = wire::parse_integer(word);
  if (!capacity) return Error("ERR bad capacity");
  if (*capacity <= 0) return Error("ERR (capacity should be larger than 0)");
  settings.options.capacity = *capacity;
  return {};
}

/// EXPANSION and NONSCALING, of a bloom filter.
struct Scaling {
  Result<bool> take(Arguments& args) {
    if (args.take("nonscaling")) return fixed = true;
    if (!args.take("expansion", 1)) return false;
    expansion = TRY(args.integer(0, max_expansion, "ERR bad expansion"));
    return true;
  }

  Status apply(Settings& settings) const {
    if (fixed && expansion.value_or(0) > 0) return Error("ERR Nonscaling filters cannot expand");
    settings.options.expansion = fixed ? 0 : expansion.value_or(settings.options.expansion);
    return {};
  }

  bool fixed = false;
  std::optional<uint32_t> expansion;
};

Outcome reserve(Context& ctx, const Arguments& args, const Settings& settings, Reply& out) {
  if (TRY(of_kind(ctx.edit<Filter>(args[1]), settings.kind))) return Error("ERR item exists");
  TRY(create(ctx, args[1], settings));
  ctx.changed(args[1], Event::module, args.command().name);
  out.ok();
  return done;
}

Outcome bf_reserve(Context& ctx, Arguments args, Reply& out) {
  Settings settings = Settings::defaults(bloom);
  args.next();
  TRY(read_error_rate(args.next(), settings));
  TRY(read_capacity(args.next(), settings));
  Scaling scaling;
  while (args.more()) {
    if (!TRY(scaling.take(args))) return wire::syntax_error();
  }
  TRY(scaling.apply(settings));
  return reserve(ctx, args, settings, out);
}

Outcome cf_reserve(Context& ctx, Arguments args, Reply& out) {
  Settings settings = Settings::defaults(cuckoo);
  TRY(read_capacity(args.next(2)[1], settings));
  while (args.more()) {
    if (args.take("bucketsize", 1)) {
      settings.set_bucket_size(TRY(args.integer(1, 255, "ERR BUCKETSIZE must be 1 to 255")));
    } else if (args.take("maxiterations", 1)) {
      settings.max_iterations =
          TRY(args.integer(1, 65'535, "ERR MAXITERATIONS must be 1 to 65535"));
    } else if (args.take("expansion", 1)) {
      const uint32_t times =
          TRY(args.integer(0, max_expansion, "ERR EXPANSION must be 0 to 32768"));
      settings.options.expansion = times == 0 ? 0 : std::bit_ceil(times);
    } else {
      return wire::syntax_error();
    }
  }
  return reserve(ctx, args, settings, out);
}

struct Insertion {
  Settings settings;
  Args items;
  bool may_create = true;
  bool only_if_absent = false;
  /// Whether the reply is an array.
  bool many = true;
};

std::string_view full_error(const Settings& settings) {
  if (settings.kind == cuckoo) return "ERR Filter is full";
  return settings.options.expansion == 0 ? "ERR non scaling filter is full"
                                         : "ERR the filter has reached its largest size";
}

/// Each item is looked for in every layer, and with an expansion of 1 those become many.
Status check_probes(size_t items, size_t layers) {
  constexpr size_t most_probes = size_t{1} << 24;
  constexpr size_t few_layers = 64;
  if (layers <= few_layers || items * layers <= most_probes) return {};
  return fail(
      "ERR too many items at once for a filter of so many layers; send at most {}, or reserve a "
      "larger capacity",
      most_probes / filters::max_layers);
}

/// How many layers a filter has on average while `items` are added.
size_t layers_meanwhile(const Filter* filter, const Settings& if_new, size_t items) {
  const filters::FilterOptions& options = (filter ? filter->settings() : if_new).options;
  const size_t added = options.expansion == 1 ? items / std::max<size_t>(options.capacity, 1) : 0;
  return std::min(filters::max_layers, (filter ? filter->layers().layer_count() : 1) + added / 2);
}

/// A bloom filter grows once it is full, and a cuckoo filter may a little earlier.
Status check_room_to_grow(const Context& ctx, const Filter& filter, size_t items) {
  constexpr size_t most_bytes_an_item = 16;
  if (!wire::memory_is_capped || filter.size() + items < filter.layers().capacity() * 9 / 10)
    return {};
  const size_t expansion = filter.settings().options.expansion;
  const size_t outgrown = filter.memory_usage() + items * most_bytes_an_item;
  // Each layer has a lower error rate than the last, and so more bytes an item.
  return check_room(ctx, std::min(2 * expansion * outgrown, Filter::max_bytes));
}

/// Copies of one item jam even an empty layer, and would add layers that every call goes through.
bool has_most_copies(const Filter& filter, std::string_view item) {
  constexpr size_t most_copies = 256;
  return filter.settings().kind == cuckoo && filter.cuckoo().count(item) >= most_copies;
}

Outcome insert(Context& ctx, const Arguments& args, const Insertion& insertion, Reply& out) {
  const Kind kind = insertion.settings.kind;
  Filter* filter = TRY(of_kind(ctx.edit<Filter>(args[1]), kind));
  if (!filter && !insertion.may_create) return Error("ERR not found");
  const size_t count = insertion.items.size();
  if (!ctx.replaying) TRY(check_probes(count, layers_meanwhile(filter, insertion.settings, count)));
  if (filter) TRY(check_room_to_grow(ctx, *filter, count));
  bool changed = !filter;
  if (!filter) filter = TRY(create(ctx, args[1], insertion.settings));
  if (insertion.many) out.array(insertion.items.size());
  // A log is replayed without the limit on copies, so it gets only the items that were offered.
  std::vector<std::string_view> effect;
  if (ctx.logs()) effect.assign(ctx.words.begin(), ctx.words.end() - std::ssize(insertion.items));
  for (const std::string_view item : insertion.items) {
    const bool skipped = insertion.only_if_absent && filter->contains(item);
    const bool refused = !skipped && !ctx.replaying && has_most_copies(*filter, item);
    const Added added = skipped ? Added::already : refused ? Added::full : filter->add(item);
    if (ctx.logs() && !refused) effect.push_back(item);
    changed |= added == Added::yes;
    if (added != Added::full) {
      const bool is_new = added == Added::yes;
      const bool as_integer = insertion.many && insertion.only_if_absent;
      as_integer ? out.integer(is_new) : out.boolean(is_new);
    } else if (!insertion.many) {
      return Error(full_error(filter->settings()));
    } else {
      kind == cuckoo ? out.integer(-1) : out.error(full_error(filter->settings()));
    }
  }
  if (!changed) return done;
  ctx.changed(args[1], Event::module, args.command().name);
  if (ctx.logs()) ctx.log_as(effect);
  return done;
}

template <Kind kind, bool only_if_absent = false>
Outcome add(Context& ctx, Arguments args, Reply& out) {
  return insert(ctx, args,
                {.settings = Settings::defaults(kind),
                 .items = args.all().subspan(2),
                 .only_if_absent = only_if_absent,
                 .many = args.command().arity < 0},
                out);
}

template <Kind kind, bool only_if_absent = false>
Outcome insert_with_options(Context& ctx, Arguments args, Reply& out) {
  Insertion insertion{.settings = Settings::defaults(kind), .only_if_absent = only_if_absent};
  Scaling scaling;
  bool sized = false;
  for (args.next(); !args.take("items");) {
    if (!args.more()) return args.wrong_arity();
    if (args.take("nocreate")) {
      insertion.may_create = false;
    } else if (args.take("capacity", 1)) {
      TRY(read_capacity(args.next(), insertion.settings));
      sized = true;
    } else if (kind == bloom && args.take("error", 1)) {
      TRY(read_error_rate(args.next(), insertion.settings));
      sized = true;
    } else if (kind != bloom || !TRY(scaling.take(args))) {
      return Error("ERR Unknown argument received");
    }
  }
  if (!args.more()) return args.wrong_arity();
  if (kind == bloom && sized && !insertion.may_create) {
    return Error("ERR NOCREATE cannot be used together with CAPACITY or ERROR");
  }
  TRY(scaling.apply(insertion.settings));
  insertion.items = args.rest();
  return insert(ctx, args, insertion, out);
}

template <Kind kind>
Outcome exists(Context& ctx, Arguments args, Reply& out) {
  const Filter* filter = TRY(read(ctx, args.next(), kind));
  if (filter) TRY(check_probes(args.remaining(), filter->layers().layer_count()));
  if (args.command().arity < 0) out.array(args.remaining());
  for (const std::string_view item : args.rest()) out.boolean(filter && filter->contains(item));
  return done;
}

Outcome bf_card(Context& ctx, Arguments args, Reply& out) {
  const Filter* filter = TRY(read(ctx, args[1], bloom));
  out.integer(filter ? filter->size() : 0);
  return done;
}

Outcome cf_count(Context& ctx, Arguments args, Reply& out) {
  const Filter* filter = TRY(read(ctx, args[1], cuckoo));
  out.integer(filter ? filter->cuckoo().count(args[2]) : 0);
  return done;
}

Outcome cf_del(Context& ctx, Arguments args, Reply& out) {
  Filter* filter = TRY(of_kind(ctx.edit<Filter>(args[1]), cuckoo));
  if (!filter) return Error("ERR not found");
  const bool found = filter->remove(args[2]);
  if (found) ctx.changed(args[1], Event::module, args.command().name);
  out.boolean(found);
  return done;
}

Outcome bf_info(Context& ctx, Arguments args, Reply& out) {
  if (args.size() > 3) return args.wrong_arity();
  const Filter* filter = TRY(read(ctx, args.next(), bloom));
  if (!filter) return Error("ERR not found");
  const size_t expansion = filter->settings().options.expansion;
  const std::tuple<std::string_view, std::string_view, std::optional<size_t>> facts[] = {
      {"capacity", "Capacity", filter->layers().capacity()},
      {"size", "Size", filter->memory_usage()},
      {"filters", "Number of filters", filter->layers().layer_count()},
      {"items", "Number of items inserted", filter->size()},
      {"expansion", "Expansion rate", expansion > 0 ? std::optional(expansion) : std::nullopt}};
  const bool all = !args.more();
  if (all) out.map(std::size(facts));
  for (const auto& [option, title, value] : facts) {
    if (!all && !args.take(option)) continue;
    if (!all) out.resp3() ? out.map(1) : out.array(1);
    if (all || out.resp3()) out.status(title);
    value ? out.integer(*value) : out.null();
  }
  if (args.more()) return Error("ERR Invalid information value");
  return done;
}

Outcome cf_info(Context& ctx, Arguments args, Reply& out) {
  const Filter* filter = TRY(read(ctx, args[1], cuckoo));
  if (!filter) return Error("ERR not found");
  const Settings& settings = filter->settings();
  const std::pair<std::string_view, size_t> facts[] = {
      {"Size", filter->memory_usage()},
      {"Number of buckets", (filter->cuckoo().slots() - 1) / settings.bucket_size + 1},
      {"Number of filters", filter->layers().layer_count()},
      {"Number of items inserted", filter->size()},
      {"Number of items deleted", filter->removed()},
      {"Bucket size", settings.bucket_size},
      {"Expansion rate", settings.options.expansion},
      {"Max iterations", settings.max_iterations}};
  out.map(std::size(facts));
  for (const auto& [title, value] : facts) {
    out.status(title);
    out.integer(value);
  }
  return done;
}

}  // namespace

Family filter_commands() {
  static constexpr Binding bindings[] = {{"bf.reserve", bf_reserve},
                                         {"bf.add", add<bloom>},
                                         {"bf.madd", add<bloom>},
                                         {"bf.insert", insert_with_options<bloom>},
                                         {"bf.exists", exists<bloom>},
                                         {"bf.mexists", exists<bloom>},
                                         {"bf.card", bf_card},
                                         {"bf.info", bf_info},
                                         {"cf.reserve", cf_reserve},
                                         {"cf.add", add<cuckoo>},
                                         {"cf.addnx", add<cuckoo, true>},
                                         {"cf.insert", insert_with_options<cuckoo>},
                                         {"cf.insertnx", insert_with_options<cuckoo, true>},
                                         {"cf.exists", exists<cuckoo>},
                                         {"cf.mexists", exists<cuckoo>},
                                         {"cf.count", cf_count},
                                         {"cf.del", cf_del},
                                         {"cf.info", cf_info}};
  return bindings;
}

}  // namespace seawall::backend
