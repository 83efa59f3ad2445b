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

/// Null if the row has no such field.
const std::string* field_of(const Row& row, std::string_view name) {
  const auto found = std::find_if(row.fields.begin(), row.fields.end(),
                                  [&](const auto& field) { return field.first == name; });
  return found == row.fields.end() ? nullptr : &found->second;
}

std::string all_fields(const Read& read, const Row& row) {
  return written(read.protocol, [&](wire::Reply& out) {
    out.map(row.fields.size());
    for (const auto& [name, value] : row.fields) {
      out.bulk(name);
      out.bulk(value);
    }
  });
}

std::string named_fields(const Read& read, const Row& row) {
  std::vector<const std::string*> values;
  size_t bytes = 0;
  for (const std::string_view name : read.words.subspan(2)) {
    if (const std::string* value = values.emplace_back(field_of(row, name))) bytes += value->size();
  }
  if (bytes > wire::Reply::max_size) return too_large_reply();
  return written(read.protocol, [&](wire::Reply& out) {
    if (read.kind == ReadKind::hmget) out.array(values.size());
    for (const std::string* value : values) value ? out.bulk(*value) : out.null();
  });
}

}  // namespace

std::string value_reply(std::string_view value) {
  return written(wire::Protocol::resp2, [&](wire::Reply& out) { out.bulk(value); });
}

std::string error_reply(std::string_view text) {
  return written(wire::Protocol::resp2, [&](wire::Reply& out) { out.error(text); });
}

std::string too_large_reply() { return error_reply("ERR the reply would be larger than 1 GB"); }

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
  return read.kind == ReadKind::hgetall ? all_fields(read, row) : named_fields(read, row);
}

}  // namespace seawall::proxy
