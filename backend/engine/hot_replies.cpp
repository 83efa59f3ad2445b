#include "backend/engine/hot_replies.h"

#include "backend/store/usage.h"
#include "wire/session/client.h"

namespace seawall::backend {

HotReplies::Circumstances HotReplies::Circumstances::of(const Context& ctx, uint64_t epoch) {
  return {epoch, ctx.keyspace.changes(Keyspace::stripe_of(ctx.key_hash)), Recency::at(ctx.now),
          ctx.db, ctx.client.protocol};
}

std::string_view HotReplies::find(const Context& ctx, const wire::Request& request,
                                  uint64_t epoch) const {
  // A transaction may have published a message already, and have yet to write this key.
  ctx.keyspace.lock(Keyspace::stripe_of(ctx.key_hash)).wait_for_holder();
  const Copy& copy = copies_[slot_of(ctx.key_hash)];
  const bool good = copy.circumstances == Circumstances::of(ctx, epoch) &&
                    ctx.now <= copy.deadline && copy.request == request.raw;
  return good ? copy.reply : std::string_view();
}

void HotReplies::keep(Context& ctx, const wire::Request& request, uint64_t epoch,
                      std::string_view reply) {
  constexpr size_t largest = 2 * Entry::max_short_string;
  if (request.raw.empty() || request.raw.size() + reply.size() > largest || reply.starts_with('-'))
    return;
  const Entry* const entry = ctx.peek(request.args[1]);
  // A miss must reach the observer, and a long string is not written to the reply but lent.
  if (!entry || entry->is<LongString>()) return;
  Copy& copy = copies_[slot_of(ctx.key_hash)];
  copy.circumstances = Circumstances::of(ctx, epoch);
  copy.deadline = std::min(entry->deadline(), entry->field_deadline());
  copy.request = request.raw;
  copy.reply = reply;
}

}  // namespace seawall::backend
