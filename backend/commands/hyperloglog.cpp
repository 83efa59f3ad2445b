#include "backend/types/hyperloglog.h"

#include "backend/commands/collections.h"

namespace seawall::backend {
namespace {

Error corrupt() { return Error("INVALIDOBJ Corrupted HLL object detected"); }

Status check_counter(const Entry* entry) {
  if (entry == nullptr || hll::has_header(entry->string())) return {};
  return Error("WRONGTYPE Key is not a valid HyperLogLog string value.");
}

void rewrite(Context& ctx, std::string_view key, Entry* old, std::string_view counter) {
  ctx.store_string(key, old, counter, old == nullptr ? never : old->deadline());
}

Result<bool> add_to_dense(Entry& entry, Args elements) {
  bool raised = false;
  for (const std::string_view element : elements)
    raised |= hll::add_dense(entry.bytes(), hll::observe(element)) == hll::Change::raised;
  return raised;
}

// A sparse counter changes its size, so it is edited in a copy.
Result<bool> add_to_sparse(Context& ctx, std::string_view key, Entry* entry, Args elements) {
  thread_local std::string counter;
  counter = entry == nullptr ? hll::make_empty() : entry->string();
  bool raised = entry == nullptr;
  for (const std::string_view element : elements) {
    const hll::Change change =
        hll::add(counter, hll::observe(element), ctx.limits().sparse_counter_bytes);
    if (change == hll::Change::corrupt) return corrupt();
    raised |= change == hll::Change::raised;
  }
  if (raised) rewrite(ctx, key, entry, counter);
  return raised;
}

Outcome pfadd(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  Entry* entry = TRY(ctx.edit_string(key));
  TRY(check_counter(entry));
  const bool raised = TRY(entry != nullptr && hll::is_dense(entry->string())
                              ? add_to_dense(*entry, args.rest())
                              : add_to_sparse(ctx, key, entry, args.rest()));
  if (raised) ctx.changed(key, Event::string, "pfadd");
  return reply_integer(out, raised);
}

struct Union {
  hll::Registers registers{};
  bool any_dense = false;

  Status add_all(Context& ctx, Args keys) {
    for (const std::string_view key : keys) {
      const Entry* entry = TRY(ctx.read_string(key));
      TRY(check_counter(entry));
      if (entry == nullptr) continue;
      any_dense |= hll::is_dense(entry->string());
      if (!hll::merge(entry->string(), registers)) return corrupt();
    }
    return {};
  }
};

Outcome count_union(Context& ctx, Args keys, Reply& out) {
  Union all;
  TRY(all.add_all(ctx, keys));
  return reply_integer(out, hll::estimate(all.registers));
}

Outcome pfcount(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() > 1) return count_union(ctx, args.rest(), out);
  const Entry* entry = TRY(ctx.read_string(args[1]));
  TRY(check_counter(entry));
  if (entry == nullptr) return reply_integer(out, 0);
  if (const auto cached = hll::cached_count(entry->string())) return reply_integer(out, *cached);
  const auto count = hll::estimate(entry->string());
  if (!count) return corrupt();
  hll::cache_count(TRY(ctx.edit_string(args[1]))->bytes(), *count);
  ctx.signal(args[1]);
  return reply_integer(out, *count);
}

Outcome pfmerge(Context& ctx, Arguments args, Reply& out) {
  Union all;
  TRY(all.add_all(ctx, args.rest()));
  const size_t max_sparse = all.any_dense ? 0 : ctx.limits().sparse_counter_bytes;
  Entry* old = ctx.find_to_edit(args[1]);
  rewrite(
      ctx, args[1], old,
      hll::encode(all.registers, max_sparse, old == nullptr ? hll::make_empty() : old->string()));
  ctx.changed(args[1], Event::string, "pfadd");
  out.ok();
  return done;
}

}  // namespace

Family hyperloglog_commands() {
  static constexpr Binding bindings[] = {
      {"pfadd", pfadd}, {"pfcount", pfcount}, {"pfmerge", pfmerge}};
  return bindings;
}

}  // namespace seawall::backend
