#include "backend/engine/room.h"

#include <algorithm>
#include <array>

#include "backend/types/long_string.h"
#include "wire/commands/keys.h"
#include "wire/headroom.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

/// A copy may pass through a temporary one, a log or a reply.
constexpr size_t copies = 2;
constexpr size_t bytes_beside_a_word = 64;
/// The margin has room for this much, so that reads and deletions go on in a full store.
constexpr size_t negligible = size_t{1} << 20;

/// Whether the request builds something as large as its keys, in the store or while it writes.
bool copies_its_keys(const wire::Request& request) {
  constexpr std::array<std::string_view, 17> prefixes = {
      "copy",   "rename", "bitop", "sunion",      "sinter",         "sdiff",
      "zunion", "zinter", "zdiff", "zrangestore", "geosearchstore", "georadius",
      "getdel", "getset", "getex", "migrate",     "xreadgroup"};
  const std::string_view name = request.command->name;
  const bool pops_many =
      name.ends_with("mpop") || (request.args.size() > 2 && name.substr(1).starts_with("pop"));
  const bool sets_and_gets =
      name == "set" && std::any_of(request.args.begin() + 3, request.args.end(),
                                   [](auto word) { return wire::is_word(word, "get"); });
  return pops_many || sets_and_gets ||
         std::any_of(prefixes.begin(), prefixes.end(),
                     [name](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace

Error no_room() { return Error("OOM the process is too near the cap on its memory"); }

Status check_room(const Context& ctx, size_t bytes) {
  if (ctx.replaying || wire::has_headroom(bytes, wire::Claim::store)) return {};
  return no_room();
}

Status check_room_for_string(const Context& ctx, Entry* old, size_t size) {
  if (!wire::memory_is_capped) return {};
  const bool in_place = old && old->type() == Type::long_string &&
                        !old->as<LongString>().is_lent() &&
                        size <= old->as<LongString>().memory_usage();
  return in_place ? Status() : check_room(ctx, size + (old ? size / 4 : 0));
}

Status check_room_for(Context& ctx, const wire::Request& request) {
  const wire::Command& command = *request.command;
  size_t bytes = 0;
  for (const std::string_view word : request.args) bytes += word.size() + bytes_beside_a_word;
  if (copies_its_keys(request)) {
    wire::for_each_key(command, request.args, [&](size_t index, uint16_t /*use*/) {
      if (const Entry* entry = ctx.peek(request.args[index])) bytes += entry->memory_usage();
    });
  }
  if (bytes < negligible && !command.is(wire::flag::denyoom)) return {};
  return check_room(ctx, copies * bytes);
}

}  // namespace seawall::backend
