#include <chrono>

#include "backend/persistence/entry_codec.h"
#include "backend/persistence/rdb_file.h"
#include "wire/log.h"

namespace seawall::backend::rdb {
namespace {

using namespace std::chrono_literals;

constexpr size_t signature_size = 9;
constexpr uint16_t first_version_with_checksum = 5;

/// Puts entries in their tables a few at a time, so that the cache misses on buckets overlap.
class Inserter {
 public:
  explicit Inserter(Keyspace& keyspace) : keyspace_(keyspace) {}
  Inserter(const Inserter&) = delete;
  ~Inserter() { std::ignore = flush(); }

  Status add(uint32_t db, Entry* entry) {
    const uint64_t hash = hash_key(entry->key());
    keyspace_.table_for(db, hash).entries().prefetch_bucket(hash);
    waiting_.push_back({entry, hash, db});
    return waiting_.size() < 32 ? Status() : flush();
  }

  Status flush() {
    Status status;
    for (const Waiting& next : waiting_) {
      Table& table = keyspace_.table_for(next.db, next.hash);
      if (table.entries().find(next.entry->key(), next.hash)) {
        status = fail("the key {} is there twice", log::quoted(next.entry->key()));
        Entry::destroy(next.entry);
        continue;
      }
      keyspace_.note_use(next.db, Keyspace::stripe_of(next.hash));
      table.insert(next.entry, next.hash);
    }
    waiting_.clear();
    return status;
  }

 private:
  struct Waiting {
    Entry* entry;
    uint64_t hash;
    uint32_t db;
  };

  Keyspace& keyspace_;
  std::vector<Waiting> waiting_;
};

class Loader {
 public:
  Loader(std::string_view bytes, Keyspace& keyspace, const Config& config, Expired expired)
      : bytes_(bytes), keyspace_(keyspace), config_(config), expired_(expired) {}

  size_t offset() const { return bytes_.size() - in_.remaining(); }

  Result<Loaded> run() {
    TRY(read_signature());
    for (uint8_t first = 0; static_cast<Opcode>(first = TRY(in_.byte())) != Opcode::end;) {
      TRY(read_record(first));
    }
    TRY(inserter_.flush());
    TRY(verify_checksum());
    if (!position_.id.empty()) loaded_.extras.position = position_;
    loaded_.size = offset();
    return std::move(loaded_);
  }

 private:
  Status read_signature() {
    if (!starts_like_rdb(bytes_)) return Error("it does not start as an RDB file does");
    const std::string_view signature = TRY(in_.bytes(signature_size));
    const bool valkey = signature.starts_with("VALKEY");
    const auto [stop, error] =
        std::from_chars(signature.begin() + (valkey ? 6 : 5), signature.end(), version_);
    if (stop == signature.end() && is_known_version(version_) &&
        valkey == (version_ == valkey_version)) {
      return {};
    }
    return fail("its version, {}, is not one that Seawall knows", log::quoted(signature));
  }

  Status verify_checksum() {
    if (version_ < first_version_with_checksum) return {};
    const std::string_view covered = bytes_.substr(0, offset());
    const uint64_t stored = TRY(in_.little_endian(8));
    // Zero is what `rdbchecksum no` writes.
    if (stored == 0 || !config_.rdbchecksum || stored == checksum(covered)) return {};
    return Error("its checksum is wrong, so it is damaged");
  }

  Status read_record(uint8_t first) {
    switch (static_cast<Opcode>(first)) {
      case Opcode::deadline_ms: next_.deadline = TRY(in_.signed_little_endian(8)); return {};
      case Opcode::deadline_seconds:
        next_.deadline = TRY(in_.signed_little_endian(4)) * 1000;
        return {};
      case Opcode::idle_time: next_.idle_seconds = TRY(in_.length()); return {};
      case Opcode::frequency: next_.frequency = TRY(in_.byte()); return {};
      case Opcode::database: return select(TRY(in_.length()));
      case Opcode::database_size: return reserve();
      case Opcode::note: return read_note();
      case Opcode::function:
        loaded_.extras.functions.emplace_back(TRY(in_.string(text_)));
        return {};
      case Opcode::slot_sizes:
        for (int field = 0; field < 3; ++field) TRY(in_.length());
        return {};
      case Opcode::module_data: return foreign_module(TRY(in_.length()));
      case Opcode::draft_function: return Error("it has functions of a release candidate of Redis");
      case Opcode::extension:
        return Error(version_ == valkey_version ? "it has slots in the middle of a migration"
                                                : "it has a module's metadata on a key");
      default: return read_key(to_format(first, version_));
    }
  }

  Status select(uint64_t db) {
    if (db >= keyspace_.databases()) {
      return fail("it has database {}, and `databases` is only {}", db, keyspace_.databases());
    }
    db_ = db;
    return {};
  }

  Status reserve() {
    // The count is only a hint. All hints together get no more room than the file could fill.
    const uint64_t keys = std::min<uint64_t>(TRY(in_.length()), keys_possible_);
    keys_possible_ -= keys;
    TRY(in_.length());
    for (size_t stripe = 0; stripe < Keyspace::stripe_count; ++stripe) {
      keyspace_.table(db_, stripe).reserve(keys / Keyspace::stripe_count);
    }
    return {};
  }

  Status read_note() {
    const std::string_view name = TRY(in_.string(key_));
    const std::string_view value = TRY(in_.string(text_));
    const int64_t number = std::max<int64_t>(0, wire::parse_integer(value).value_or(0));
    if (name == "repl-id" && is_history_id(value)) position_.id = value;
    if (name == "repl-offset") position_.offset = number;
    if (name == "repl-stream-db" && number < keyspace_.databases()) position_.db = number;
    return {};
  }

  Status read_key(Format format) {
    const Annotations notes = std::exchange(next_, {});
    const std::string_view key = TRY(in_.string(key_));
    Entry* entry = nullptr;
    if (format == Format::string) {
      entry = make_entry(key, TRY(in_.string(text_)), notes.deadline);
    } else {
      Result<Value> value = read_value(in_, format, config_.types);
      // Old versions of Redis wrote such keys by mistake.
      if (!value.ok() && value.message() == empty_collection) return {};
      if (!value.ok()) return fail("key {}: {}", log::quoted(key), value.message());
      entry = make_entry(key, *value, notes.deadline);
    }
    if (notes.deadline < now_ && expired_ != Expired::keep && position_.id.empty()) {
      Entry::destroy(entry);
      return {};
    }
    const auto idle = std::min<uint64_t>(notes.idle_seconds, Recency::max_idle / 1000);
    entry->set_usage(config_.counts_frequency()
                         ? Frequency::of(notes.frequency, now_)
                         : Recency::at(now_ - static_cast<int64_t>(idle) * 1000));
    ++loaded_.keys;
    return inserter_.add(db_, entry);
  }

  /// What the records before a key say of it.
  struct Annotations {
    Deadline deadline = never;
    uint64_t idle_seconds = 0;
    uint8_t frequency = Frequency::initial;
  };

  std::string_view bytes_;
  Reader in_{bytes_};
  Keyspace& keyspace_;
  const Config& config_;
  Expired expired_;
  Inserter inserter_{keyspace_};
  Deadline now_ = std::chrono::system_clock::now().time_since_epoch() / 1ms;
  uint64_t keys_possible_ = bytes_.size() / 4;
  uint16_t version_ = 0;
  uint32_t db_ = 0;
  Annotations next_;
  Position position_;
  Loaded loaded_;
  std::string key_;
  std::string text_;
};

}  // namespace

bool starts_like_rdb(std::string_view bytes) {
  return bytes.starts_with("REDIS") || bytes.starts_with("VALKEY");
}

Result<Loaded> load(std::string_view bytes, Keyspace& keyspace, const Config& config,
                    Expired expired) {
  Loader loader(bytes, keyspace, config, expired);
  Result<Loaded> loaded = loader.run();
  if (!loaded.ok()) return fail("{} (at byte {})", loaded.message(), loader.offset());
  return loaded;
}

}  // namespace seawall::backend::rdb
