#include "backend/persistence/entry_codec.h"
#include "backend/persistence/rdb_file.h"
#include "wire/version.h"

namespace seawall::backend::rdb {
namespace {

void write_opcode(Writer& out, Opcode opcode) { out.byte(static_cast<uint8_t>(opcode)); }

template <class T>
void write_note(Writer& out, std::string_view name, const T& value) {
  write_opcode(out, Opcode::note);
  out.string(name);
  out.string(fmt::format("{}", value));
}

void write_usage(Writer& out, const Entry& entry, const Config& config, Deadline now) {
  const Policy policy = config.maxmemory_policy;
  if (config.counts_frequency()) {
    write_opcode(out, Opcode::frequency);
    out.byte(config.frequency.count(entry.usage(), now));
  } else if (policy == Policy::allkeys_lru || policy == Policy::volatile_lru) {
    write_opcode(out, Opcode::idle_time);
    out.length(Recency::idle(entry.usage(), now) / 1000);
  }
}

}  // namespace

void write_header(Writer& out, const Extras& extras, Deadline now) {
  out.bytes(fmt::format("REDIS{:04}", version));
  write_note(out, "redis-ver", wire::redis_version);
  write_note(out, "seawall-ver", wire::seawall_version());
  write_note(out, "ctime", now / 1000);
  if (extras.position) {
    write_note(out, "repl-stream-db", extras.position->db);
    write_note(out, "repl-id", extras.position->id);
    write_note(out, "repl-offset", extras.position->offset);
  }
  for (const std::string& code : extras.functions) {
    write_opcode(out, Opcode::function);
    out.string(code);
  }
}

void write_database(Writer& out, uint32_t db) {
  write_opcode(out, Opcode::database);
  out.length(db);
}

void write_database_size(Writer& out, Keyspace::Count count) {
  write_opcode(out, Opcode::database_size);
  out.length(count.keys);
  out.length(count.expiring);
}

void write_entry(Writer& out, const Entry& entry, const Config& config, Deadline now) {
  if (entry.deadline() != never) {
    write_opcode(out, Opcode::deadline_ms);
    out.little_endian(entry.deadline(), 8);
  }
  write_usage(out, entry, config, now);
  with_value(entry, [&](const auto& value) {
    out.byte(static_cast<uint8_t>(format_of(value)));
    out.string(entry.key());
    write_value(out, value);
  });
}

}  // namespace seawall::backend::rdb
