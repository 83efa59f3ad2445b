#include "proxy/guard/replies.h"

#include <algorithm>

namespace seawall::proxy {
namespace {

template <class Write>
std::string written(wire::Protocol protocol, Write write) {
  wire::Buffer buffer;
  wire::Reply out(buffer, protocol);
  write(out);
  return std::string(buffer.view());
}

void write_field(wire::Reply& out, const Row& row, std::string_view name) {
  const auto found = std::find_if(row.fields.begin(), row.fields.end(),
                                  [&](const auto& field) { return field.first == name; });
  found == row.fields.end() ? out.null() : out.bulk(found->second);
}

}  // namespace

std::string value_reply(std::string_view value) {
  return written(wire::Protocol::resp2, [&](wire::Reply& out) { out.bulk(value); });
}

std::string error_reply(std::string_view text) {
  return written(wire::Protocol::resp2, [&](wire::Reply& out) { out.error(text); });
}

std::string nil_reply(const Read& read) {
  return written(read.protocol, [&](wire::Reply& out) {
    if (read.kind == ReadKind::hgetall) return out.map(0);
    if (read.kind != ReadKind::hmget) return out.null();
    const size_t fields = read.words.size() - 2;
    out.array(fields);
    for (size_t field = 0; field < fields; ++field) out.null();
  });
}

std::string row_reply(const Read& read, const Row& row, RowShape shape) {
  if (read.reads_hash() != (shape == RowShape::hash)) {
    if (read.kind == ReadKind::mget) return nil_reply(read);
    return error_reply("WRONGTYPE Operation against a key holding the wrong kind of value");
  }
  if (shape == RowShape::string) return value_reply(row.text);
  return written(read.protocol, [&](wire::Reply& out) {
    if (read.kind == ReadKind::hgetall) {
      out.map(row.fields.size());
      for (const auto& [name, value] : row.fields) {
        out.bulk(name);
        out.bulk(value);
      }
      return;
    }
    if (read.kind == ReadKind::hmget) out.array(read.words.size() - 2);
    for (const std::string_view name : read.words.subspan(2)) write_field(out, row, name);
  });
}

}  // namespace seawall::proxy
