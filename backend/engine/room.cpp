#include "backend/engine/room.h"

#include <algorithm>

#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/store/with_object.h"
#include "wire/commands/keys.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

/// A copy may pass through a temporary one, or be rounded up.
constexpr size_t copies = 2;
/// An effect is gathered and then queued, in buffers that double.
constexpr size_t logged_copies = 4;
/// The margin has room for this much, so that reads and deletions go on in a full store.
constexpr size_t negligible = size_t{1} << 20;

/// The effects of this thread's request, which in a transaction or a script are many.
thread_local size_t gathered_bytes = 0;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [name](std::string_view prefix) { return name.starts_with(prefix); });
}

/// `memory_usage` takes samples, which may miss the few members that are huge.
size_t bytes_in(Entry& entry) {
  size_t bytes = 0;
  const auto count = [&]<class T>(const T& value) {
    if constexpr (std::same_as<T, List>) {
      value.for_each([&](std::string_view element) { bytes += element.size(); });
    } else if constexpr (std::same_as<T, Stream>) {
      value.log.walk({}, StreamId::max(), false, [&](const StreamEntry& next) {
        next.for_each_field([&](auto name, auto text) { bytes += name.size() + text.size(); });
        return true;
      });
      for (const auto& group : value.groups) {
        for (const auto& consumer : group.second.consumers()) bytes += consumer.first.size();
      }
    } else if constexpr (!std::same_as<T, Filter>) {
      value.for_each([&](const auto& record) { bytes += record.bytes(); });
    }
  };
  with_object(entry, count, [] {});
  return std::max(bytes, entry.memory_usage());
}

size_t bytes_in_string(Entry& entry) { return entry.is_string() ? entry.string().size() : 0; }

/// A payload is compressed, grows by doubling, and is copied into a request.
size_t bytes_to_migrate(Entry& entry) { return 2 * bytes_in(entry); }

/// Lists and tables that point to the members. Their bytes are asked for once the result is known.
size_t bytes_to_list(Entry& entry) {
  const size_t members = entry.is<SortedSet>() ? entry.as<SortedSet>().size()
                         : entry.is<Set>()     ? entry.as<Set>().size()
                                               : 0;
  return members * bytes_beside_a_word;
}

using Measure = size_t (*)(Entry&);

/// What the request builds from each of its keys; null if that is nothing, or its handler's
/// concern.
Measure measure_for(const wire::Request& request) {
  const std::string_view name = request.command->name;
  const auto is_get = [](std::string_view word) { return wire::is_word(word, "get"); };
  if (name == "copy") return bytes_in;
  if (name == "migrate") return bytes_to_migrate;
  if (starts_with_any(name, {"getdel", "getset", "getex"}) ||
      (name == "set" && std::any_of(request.args.begin() + 3, request.args.end(), is_get))) {
    return bytes_in_string;
  }
  const bool lists_members = starts_with_any(
      name, {"zunion", "zinter", "zdiff", "zrangestore", "geosearchstore", "georadius"});
  return lists_members ? bytes_to_list : nullptr;
}

/// Whether the request leaves some of its words behind, though `maxmemory` would not refuse it.
bool keeps_words(const Context& ctx, const wire::Command& command) {
  return command.is(wire::flag::blocking) ||
         (ctx.client.activity.tracking && command.is(wire::flag::readonly)) ||
         starts_with_any(
             command.name,
             {"subscribe", "psubscribe", "ssubscribe", "watch", "acl|setuser", "hello",
              "client|set", "client|tracking", "script|load", "rename", "smove", "expire",
              "pexpire", "getex", "hexpire", "hpexpire", "hgetex", "xclaim", "xautoclaim"});
}

/// Asks for `bytes`, and for the log to take `logged` more, besides all that it has yet to pass on.
Status check_with_log(const Context& ctx, size_t bytes, size_t logged, bool even_if_negligible) {
  if (!ctx.logs()) logged = 0;
  if (logged > 0) {
    const AppendFile& file = ctx.engine.change_log().file();
    const uint64_t safe = file.safe();
    bytes += logged_copies * (gathered_bytes + logged + file.appended() - safe);
  }
  if (bytes >= negligible || even_if_negligible) TRY(check_room(ctx, bytes));
  gathered_bytes += logged;
  return {};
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

Status check_room_for_reply(const Context& ctx, size_t reply_bytes, size_t logged_bytes) {
  // Its buffer doubles, and while it does the old one is there too.
  constexpr size_t reply_copies = 3;
  if (!wire::memory_is_capped || ctx.replaying) return {};
  return check_with_log(ctx, reply_copies * reply_bytes, logged_bytes, false);
}

Status check_room_for(Context& ctx, const wire::Request& request) {
  if (ctx.replaying) return {};
  const wire::Command& command = *request.command;
  size_t words = 0;
  for (const std::string_view word : request.args) words += word.size() + bytes_beside_a_word;
  size_t built = 0;
  if (const Measure measure = measure_for(request)) {
    wire::for_each_key(command, request.args, [&](size_t index, uint16_t use) {
      Entry* entry = use & wire::key_use::overwrite ? nullptr : ctx.peek(request.args[index]);
      if (entry) built += measure(*entry);
    });
  }
  if (keeps_words(ctx, command) && !wire::has_headroom(copies * words, wire::Claim::buffer))
    return no_room();
  const bool is_logged = command.is(wire::flag::write | wire::flag::may_replicate);
  return check_with_log(ctx, copies * (words + built), is_logged ? words : 0,
                        command.is(wire::flag::denyoom));
}

void release_room(const Context& ctx) {
  if (ctx.in_transaction || ctx.in_script) return;
  gathered_bytes = 0;
  wire::end_claims();
}

}  // namespace seawall::backend
