#pragma once

#include <string>
#include <string_view>

#include "proxy/guard/cache.h"
#include "proxy/origin/origin.h"

/// The replies that the guard makes up, in RESP.
namespace seawall::proxy {

std::string value_reply(std::string_view value);
/// `text` starts with the error's code.
std::string error_reply(std::string_view text);
/// In the place of a reply that is larger than any may be.
std::string too_large_reply();
/// What `read` finds at a key that does not exist.
std::string nil_reply(const Read& read);
/// What `read` would find at a key that held `row`.
std::string row_reply(const Read& read, const Row& row, RowShape shape);

inline bool is_error_reply(std::string_view reply) { return reply.starts_with('-'); }

}  // namespace seawall::proxy
