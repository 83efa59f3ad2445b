// An RDB file, whose checksum is not looked at; or a RESTORE payload, whose checksum is added.

#include "backend/persistence/compact_formats.h"
#include "backend/persistence/entry_codec.h"
#include "backend/persistence/rdb_file.h"
#include "tests/fuzz/store.h"
#include "tests/fuzz/target.h"

namespace seawall::fuzz {
namespace {

namespace rdb = backend::rdb;
using namespace std::string_view_literals;
using backend::Context;
using rdb::Format;

std::string with_version(std::string value) {
  rdb::Writer(value).little_endian(rdb::version, 2);
  return value;
}

/// In a format that only Redis writes.
std::string container(Format format, std::string_view bytes, std::string_view before = {}) {
  std::string payload = static_cast<char>(format) + std::string(before);
  rdb::Writer(payload, false).string(bytes);
  return with_version(payload);
}

std::vector<std::string> container_seeds() {
  rdb::ListpackBuilder builder;
  for (const char* text : {"a", "1", "9000000000000", "b", "-300", "0"}) builder.add(text);
  const std::string listpack = builder.finish();
  const auto ziplist = "\x11\0\0\0\x0d\0\0\0\2\0\0\1a\3\xfe\7\xff"sv;
  return {container(Format::hash_listpack, listpack),
          container(Format::set_listpack, listpack),
          container(Format::draft_hash_listpack_with_deadlines, listpack),
          container(Format::list_of_listpacks, listpack, "\1\2"),
          container(Format::sorted_set_ziplist, ziplist),
          container(Format::list_of_ziplists, ziplist, "\1"),
          container(Format::hash_zipmap, "\1\1a\1\0b\xff"sv),
          container(Format::set_intset, "\2\0\0\0\2\0\0\0\1\0\2\0"sv)};
}

}  // namespace

void run(std::string_view input) {
  with_store([&](Context& ctx) {
    if (rdb::starts_like_rdb(input)) {
      if (rdb::load(input, ctx.keyspace, ctx.config, rdb::Expired::keep).ok()) use_keys(ctx);
      return;
    }
    std::string payload(input);
    rdb::Writer(payload).little_endian(rdb::checksum(input), 8);
    if (call(ctx, {"restore", "k", "0", Fenced(payload).view()}) == "+OK\r\n") use_keys(ctx);
  });
}

std::vector<std::string> seeds() {
  std::vector<std::string> all = container_seeds();
  for (const std::string_view commands : sample_commands()) {
    with_store([&](Context& ctx) {
      call_all(ctx, commands, "k");
      const backend::Entry& entry = *ctx.find("k");
      all.push_back(with_version(std::string(rdb::without_footer(rdb::dump_entry(entry)))));
      rdb::Writer file(all.emplace_back(), false);
      rdb::write_header(file, {}, ctx.now);
      rdb::write_database(file, 0);
      rdb::write_database_size(file, {1, 0});
      rdb::write_entry(file, entry, ctx.config, ctx.now);
      file.byte(static_cast<uint8_t>(rdb::Opcode::end));
      file.little_endian(0, 8);
    });
  }
  return all;
}

}  // namespace seawall::fuzz
