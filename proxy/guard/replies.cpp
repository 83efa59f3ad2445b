#include "proxy/guard/replies.h"

namespace seawall::proxy {
namespace {

template <class Write>
std::string written(wire::Protocol protocol, Write write) {
  wire::Buffer buffer;
  wire::Reply out(buffer, protocol);
  write(out);
  return std::string(buffer.view());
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

}  // namespace seawall::proxy
