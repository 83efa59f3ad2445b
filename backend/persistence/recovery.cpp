#include "backend/persistence/recovery.h"

#include "backend/engine/engine.h"
#include "backend/persistence/log_reader.h"
#include "backend/scripting/scripting.h"
#include "wire/log.h"

namespace seawall::backend {
namespace {

/// How far one file of a log is sound.
struct Reading {
  size_t size = 0;
  /// The end of its last whole unit.
  size_t sound = 0;
  /// Empty if it only ends too early.
  std::string damage;

  std::string describe() const {
    return fmt::format("{}, {} bytes before its end", damage.empty() ? "it is torn" : damage,
                       size - sound);
  }
};

using ReadBase = std::function<Result<rdb::Loaded>(std::string_view)>;
using ReadCommands = std::function<Status(LogReader&, std::string_view)>;

Result<Reading> read_log_file(const Path& path, const ReadBase& read_base,
                              const ReadCommands& read_commands) {
  const auto file = TRY(MappedFile::open(path));
  std::string_view bytes = file->bytes();
  Reading reading{.size = bytes.size()};
  if (rdb::starts_like_rdb(bytes)) {
    const Result<rdb::Loaded> base = read_base(bytes);
    if (!base.ok()) return fail("cannot load {}: {}", path.string(), base.message());
    bytes.remove_prefix(reading.sound = base->size);
  }
  // After a power cut a file may end in zeros where its last writes should be.
  bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  LogReader reader;
  const Status status = read_commands(reader, bytes);
  if (!status.ok()) {
    reading.damage =
        fmt::format("{} (at byte {})", status.message(), reading.sound + reader.offset());
  }
  reading.sound += reader.take_applied();
  return reading;
}

/// A damaged length in the middle of a file looks like a tear too, so the tail is kept aside.
Result<Path> cut_tail(const Path& path, size_t sound) {
  const auto file = TRY(File::open(path));
  const Path kept = path.string() + ".cut";
  const auto aside = TRY(File::open(kept));
  TRY(aside->append(TRY(MappedFile::open(path))->bytes().substr(sound), true));
  TRY(file->truncate(sound));
  TRY(file->sync());
  return kept;
}

Result<rdb::Loaded> load_rdb(Context& ctx, std::string_view bytes, rdb::Expired expired) {
  rdb::Loaded loaded = TRY(rdb::load(bytes, ctx.keyspace, ctx.config, expired));
  TRY(load_functions(ctx, loaded.extras));
  return loaded;
}

/// Loads into a store that is thrown away.
Result<rdb::Loaded> try_rdb(std::string_view bytes) {
  Keyspace scratch(Config::max_databases);
  return rdb::load(bytes, scratch, Config(), rdb::Expired::keep);
}

Status check_log_file(const Path& path, bool is_last, bool fix) {
  const Reading reading =
      TRY(read_log_file(path, try_rdb, [](LogReader& reader, std::string_view bytes) {
        return reader.read(bytes, [](LogReader::Requests) { return Status(); });
      }));
  if (reading.sound == reading.size) {
    fmt::print("{} is valid\n", path.string());
    return {};
  }
  const std::string finding = fmt::format("{}: {}", path.string(), reading.describe());
  if (!is_last) return fail("{}. Later files build on it, so it cannot be cut.", finding);
  if (!fix) return fail("{}. --fix cuts those bytes off.", finding);
  fmt::print("{}. Those bytes are now in {}\n", finding,
             TRY(cut_tail(path, reading.sound)).string());
  return {};
}

}  // namespace

Status load_functions(Context& ctx, const rdb::Extras& extras) {
  FunctionLibraries& functions = ctx.engine.scripting().functions;
  functions.clear();
  for (const std::string& code : extras.functions) {
    TRY(functions.load(code, FunctionLibraries::Merge::append, Author::store));
  }
  return {};
}

Result<rdb::Loaded> load_rdb_file(Context& ctx, const Path& path, rdb::Expired expired) {
  Result<rdb::Loaded> loaded = load_rdb(ctx, TRY(MappedFile::open(path))->bytes(), expired);
  if (!loaded.ok()) return fail("cannot load {}: {}", path.string(), loaded.message());
  log::info("loaded {} keys from {}", loaded->keys, path.string());
  return loaded;
}

Status load_log(Context& ctx, const LogFolder& folder) {
  const std::vector<Manifest::Part> parts = folder.manifest().parts();
  for (const Manifest::Part& part : parts) {
    const Path path = folder.path() / part.name;
    ctx.db = 0;
    const Reading reading = TRY(read_log_file(
        path, [&](std::string_view bytes) { return load_rdb(ctx, bytes, rdb::Expired::keep); },
        [&](LogReader& reader, std::string_view bytes) { return replay(ctx, reader, bytes); }));
    if (reading.sound == reading.size) continue;
    if (!reading.damage.empty() || &part != &parts.back() || !ctx.config.aof_load_truncated) {
      return fail("cannot load {}: {}. See seawall-node --check-aof.", path.string(),
                  reading.describe());
    }
    log::warning("{}: {}. Those bytes are now in {}", path.string(), reading.describe(),
                 TRY(cut_tail(path, reading.sound)).string());
  }
  log::info("loaded the append-only log in {}", folder.path().string());
  return {};
}

Status check_rdb(const Path& path) {
  const Result<rdb::Loaded> loaded = try_rdb(TRY(MappedFile::open(path))->bytes());
  if (!loaded.ok()) return fail("{}: {}", path.string(), loaded.message());
  fmt::print("{} is valid: {} keys, {} function libraries\n", path.string(), loaded->keys,
             loaded->extras.functions.size());
  return {};
}

Status check_log(const Path& path, bool fix) {
  if (path.extension() != ".manifest") return check_log_file(path, true, fix);
  const std::vector<Manifest::Part> parts = TRY(Manifest::read(path)).parts();
  for (const Manifest::Part& part : parts) {
    TRY(check_log_file(path.parent_path() / part.name, &part == &parts.back(), fix));
  }
  return {};
}

}  // namespace seawall::backend
