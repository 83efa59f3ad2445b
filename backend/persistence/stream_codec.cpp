#include "backend/persistence/stream_codec.h"

#include "backend/persistence/compact_formats.h"

// A stream is stored as listpacks, each under the id that its entries are relative to:
//   live count, deleted count, name count, names..., 0, then for each entry
//   flags, ms delta, sequence delta, (values... | field count, names and values...), element count
namespace seawall::backend::rdb {
namespace {

using Strings = std::span<const std::string_view>;

constexpr int64_t deleted_flag = 1;
constexpr int64_t same_names_flag = 2;
constexpr size_t raw_id_size = 16;

Error damaged(std::string_view part) { return fail("a stream has damaged {}", part); }

Result<StreamId> read_raw_id(Reader& in) {
  const uint64_t ms = TRY(in.big_endian(8));
  return StreamId{ms, TRY(in.big_endian(8))};
}

Result<StreamId> read_id(Reader& in) {
  const uint64_t ms = TRY(in.length());
  return StreamId{ms, TRY(in.length())};
}

void write_raw_id(Writer& out, StreamId id) {
  out.big_endian(id.ms, 8);
  out.big_endian(id.sequence, 8);
}

void write_id(Writer& out, StreamId id) {
  out.length(id.ms);
  out.length(id.sequence);
}

struct NodeCursor {
  Strings rest;

  Result<Strings> take(uint64_t count, size_t strings_each = 1) {
    if (count > rest.size() / strings_each) return damaged("entries");
    const Strings taken = rest.first(count * strings_each);
    rest = rest.subspan(taken.size());
    return taken;
  }

  Result<uint64_t> number() {
    if (const auto value = wire::parse_integer(TRY(take(1))[0])) return *value;
    return damaged("entries");
  }
};

Status read_node(const Reader& in, Strings elements, StreamId base, StreamLog& log,
                 const BlockLimits& limits) {
  NodeCursor node{elements};
  const uint64_t expected_size = log.size() + TRY(node.number());
  TRY(node.number());
  const Strings names = TRY(node.take(TRY(node.number())));
  TRY(node.number());
  std::vector<std::string_view> paired;
  while (!node.rest.empty()) {
    const uint64_t flags = TRY(node.number());
    const uint64_t ms = base.ms + TRY(node.number());
    const StreamId id{ms, base.sequence + TRY(node.number())};
    Strings fields;
    if (flags & same_names_flag) {
      paired.clear();
      for (const std::string_view name : names)
        paired.insert(paired.end(), {name, TRY(node.take(1))[0]});
      fields = paired;
    } else {
      fields = TRY(node.take(TRY(node.number()), 2));
    }
    TRY(node.number());
    if (flags & deleted_flag) continue;
    if (fields.empty() || (log.size() > 0 && id <= log.last_id())) return damaged("entries");
    // Names that the node has once may be stored again for each entry.
    size_t bytes = 0;
    for (const std::string_view text : fields) bytes += text.size();
    TRY(in.claim(bytes));
    log.append(id, fields, limits);
  }
  if (log.size() != expected_size) return damaged("entries");
  return {};
}

Status read_entries(Reader& in, StreamLog& log, const BlockLimits& limits) {
  std::string scratch;
  for (uint64_t left = TRY(in.length()); left > 0; --left) {
    Reader key(TRY(in.string(scratch)));
    if (key.remaining() != raw_id_size) return damaged("ids");
    const StreamId base = TRY(read_raw_id(key));
    Elements elements{in.allowance()};
    TRY(unpack_listpack(TRY(in.string(scratch)), elements));
    TRY(read_node(in, elements.items, base, log, limits));
  }
  return {};
}

// The group's deliveries come first, and the consumers that own them afterwards.
Status read_deliveries(Reader& in, Format format, ConsumerGroup& group) {
  std::map<StreamId, Delivery> unowned;
  for (uint64_t left = TRY(in.length()); left > 0; --left) {
    TRY(in.claim(sizeof(Delivery)));
    Delivery delivery{TRY(read_raw_id(in))};
    delivery.time = TRY(in.signed_little_endian(8));
    delivery.count = TRY(in.length());
    if (!unowned.emplace(delivery.id, delivery).second) return damaged("pending entries");
  }
  const auto take_owned = [&](Consumer& owner) -> Status {
    auto delivery = unowned.extract(TRY(read_raw_id(in)));
    if (delivery.empty()) return damaged("pending entries");
    delivery.mapped().consumer = &owner;
    group.record(delivery.mapped());
    return {};
  };
  std::string scratch;
  for (uint64_t consumers = TRY(in.length()); consumers > 0; --consumers) {
    const std::string_view name = TRY(in.string(scratch));
    if (group.find_consumer(name) != nullptr) return damaged("consumers");
    Consumer& consumer = group.add_consumer(name, TRY(in.signed_little_endian(8)));
    if (format >= Format::stream_3) TRY(in.bytes(8));  // when it last got an entry
    for (uint64_t left = TRY(in.length()); left > 0; --left) TRY(take_owned(consumer));
  }
  // Those that XNACK has given back. Redis too lists them under an empty name.
  for (uint64_t left = format >= Format::stream_5 ? TRY(in.length()) : 0; left > 0; --left) {
    Consumer* nobody = group.find_consumer("");
    TRY(take_owned(nobody != nullptr ? *nobody : group.add_consumer("", 0)));
  }
  if (!unowned.empty()) return damaged("pending entries");
  return {};
}

Status read_group(Reader& in, Format format, Stream& stream) {
  std::string scratch;
  ConsumerGroup* group = stream.add_group(TRY(in.string(scratch)));
  if (group == nullptr) return damaged("groups");
  group->last_delivered = TRY(read_id(in));
  if (format == Format::stream_1)
    group->entries_read = stream.entries_up_to(group->last_delivered);
  else if (const auto count = static_cast<int64_t>(TRY(in.length())); count >= 0)
    group->entries_read = count;
  return read_deliveries(in, format, *group);
}

/// What Redis 8 remembers to make XADD idempotent, an option that Seawall lacks.
Status skip_producers(Reader& in) {
  std::string scratch;
  TRY(read_id(in));  // two limits
  for (uint64_t producers = TRY(in.length()); producers > 0; --producers) {
    TRY(in.string(scratch));
    for (uint64_t left = TRY(in.length()); left > 0; --left) {
      TRY(in.string(scratch));
      TRY(read_id(in));
    }
  }
  TRY(read_id(in));  // two counters
  return {};
}

bool has_names(const StreamEntry& entry, Strings names) {
  bool same = entry.field_count == names.size();
  size_t i = 0;
  entry.for_each_field([&](std::string_view name, auto) { same = same && name == names[i++]; });
  return same;
}

void write_node(Writer& out, std::span<const StreamEntry> entries) {
  const StreamId base = entries[0].id;
  std::vector<std::string_view> names;
  entries[0].for_each_field([&](std::string_view name, auto) { names.push_back(name); });
  ListpackBuilder node;
  node.add_number(entries.size());
  node.add_number(0);
  node.add_number(names.size());
  for (const std::string_view name : names) node.add(name);
  node.add_number(0);
  for (const StreamEntry& entry : entries) {
    const bool same = has_names(entry, names);
    node.add_number(same ? same_names_flag : 0);
    node.add_number(entry.id.ms - base.ms);
    node.add_number(entry.id.sequence - base.sequence);
    if (!same) node.add_number(entry.field_count);
    entry.for_each_field([&](std::string_view name, std::string_view value) {
      if (!same) node.add(name);
      node.add(value);
    });
    node.add_number(same ? entry.field_count + 3 : 2 * entry.field_count + 4);
  }
  out.length(raw_id_size);
  write_raw_id(out, base);
  out.string(node.finish());
}

void write_group(Writer& out, const ConsumerGroup& group) {
  write_id(out, group.last_delivered);
  out.length(group.entries_read.value_or(-1));
  out.length(group.pending().size());
  group.pending().for_each([&](const Delivery& delivery) {
    write_raw_id(out, delivery.id);
    out.little_endian(delivery.time, 8);
    out.length(delivery.count);
  });
  out.length(group.consumers().size());
  for (const auto& [name, consumer] : group.consumers()) {
    out.string(name);
    out.little_endian(consumer.seen_at, 8);
    out.length(consumer.pending.size());
    consumer.pending.for_each([&](StreamId id) { write_raw_id(out, id); });
  }
}

}  // namespace

Result<Stream> read_stream(Reader& in, Format format, const BlockLimits& limits) {
  Stream stream;
  TRY(read_entries(in, stream.log, limits));
  if (TRY(in.length()) != stream.size()) return damaged("counts");
  stream.last_id = TRY(read_id(in));
  if (stream.last_id < stream.log.last_id()) return damaged("ids");
  stream.entries_added = stream.size();
  if (format != Format::stream_1) {
    TRY(read_id(in));  // the first id, which the log knows
    stream.max_deleted_id = TRY(read_id(in));
    stream.entries_added = TRY(in.length());
  }
  for (uint64_t left = TRY(in.length()); left > 0; --left) TRY(read_group(in, format, stream));
  if (format >= Format::stream_4) TRY(skip_producers(in));
  return stream;
}

void write_value(Writer& out, const Stream& stream) {
  out.length(stream.log.block_count());
  stream.log.for_each_block(
      [&](std::span<const StreamEntry> entries) { write_node(out, entries); });
  out.length(stream.size());
  write_id(out, stream.last_id);
  write_id(out, stream.log.first_id());
  write_id(out, stream.max_deleted_id);
  out.length(stream.entries_added);
  out.length(stream.groups.size());
  for (const auto& [name, group] : stream.groups) {
    out.string(name);
    write_group(out, group);
  }
}

}  // namespace seawall::backend::rdb
