#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/config/config.h"
#include "backend/persistence/rdb_io.h"
#include "backend/replication/position.h"
#include "backend/store/keyspace.h"

/// Whole RDB files: a header, records that each start with a format or an Opcode, and a checksum.
namespace seawall::backend::rdb {

enum class Opcode : uint8_t {
  /// Redis's metadata of modules on a key; Valkey's slots on their way in.
  extension = 243,
  slot_sizes = 244,
  function = 245,
  draft_function = 246,
  module_data = 247,
  idle_time = 248,
  frequency = 249,
  note = 250,
  database_size = 251,
  deadline_ms = 252,
  deadline_seconds = 253,
  database = 254,
  end = 255,
};

/// What a file holds beside its keys.
struct Extras {
  /// The code of each function library.
  std::vector<std::string> functions;
  std::optional<Position> position;
};

void write_header(Writer& out, const Extras& extras, Deadline now);
void write_database(Writer& out, uint32_t db);
void write_database_size(Writer& out, Keyspace::Count count);
void write_entry(Writer& out, const Entry& entry, const Config& config, Deadline now);

struct Loaded {
  Extras extras;
  size_t keys = 0;
  /// How many bytes the RDB data took; an append-only file may go on behind it.
  size_t size = 0;
};

/// Keys that have expired must stay for as long as a log may still refer to them.
enum class Expired : uint8_t { keep, drop_unless_replicated };

bool starts_like_rdb(std::string_view bytes);
/// Fills an empty keyspace that nobody else uses. On failure it is left partly filled.
Result<Loaded> load(std::string_view bytes, Keyspace& keyspace, const Config& config,
                    Expired expired);

}  // namespace seawall::backend::rdb
