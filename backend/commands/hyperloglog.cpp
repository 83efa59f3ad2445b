#include "backend/types/hyperloglog.h"

#include "backend/commands/collections.h"
#include "backend/commands/repeats.h"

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
  // A code takes two bytes at most, and stands for one register at least.
  constexpr size_t beyond_any_counter = 3 * hll::register_count;
  if (entry != nullptr && entry->string().size() > beyond_any_counter && !ctx.replaying)
    return corrupt();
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
    Repeats repeats(ctx);
    for (const std::string_view key : keys) {
      const Entry* entry = TRY(ctx.read_string(key));
      TRY(check_counter(entry));
      if (entry == nullptr) continue;
      repeats.add(entry->string());
      TRY(repeats.check());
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

Outcome pfdebug(Context& ctx, Arguments args, Reply& out) {
  Entry* entry = TRY(ctx.edit_string(args[2]));
  if (entry == nullptr) return Error("ERR The specified key does not exist");
  TRY(check_counter(entry));
  const bool dense = hll::is_dense(entry->string());
  if (args.take("encoding")) {
    out.status(dense ? "dense" : "sparse");
    return done;
  }
  if (args.take("decode")) {
    if (dense) return Error("ERR HLL encoding is not sparse");
    out.bulk(hll::describe_runs(entry->string()));
    return done;
  }
  const bool lists = args.take("getreg");
  if (!lists && !args.take("todense")) return fail("ERR Unknown PFDEBUG subcommand '{}'", args[1]);
  hll::Registers registers{};
  if (!hll::merge(entry->string(), registers)) return corrupt();
  if (!dense) {
    rewrite(ctx, args[2], entry, hll::encode(registers, 0, entry->string()));
    ctx.signal(args[2]);
  }
  if (!lists) return reply_integer(out, !dense);
  out.array(registers.size());
  for (const uint8_t rank : registers) out.integer(rank);
  return done;
}

// Both forms must hold the registers that were observed, and count within six standard errors.
Outcome pfselftest(Context& ctx, Arguments /*args*/, Reply& out) {
  hll::Registers observed{};
  std::string counter = hll::make_empty();
  for (int64_t count = 1, checkpoint = 1; count <= 100'000; ++count) {
    const hll::Observation seen = hll::observe(wire::NumberText(count));
    observed[seen.index] = std::max(observed[seen.index], seen.rank);
    hll::add(counter, seen, ctx.limits().sparse_counter_bytes);
    if (count != checkpoint) continue;
    checkpoint *= 10;
    hll::Registers stored{};
    if (!hll::merge(counter, stored) || stored != observed)
      return fail("TESTFAILED wrong registers after {} elements", count);
    const auto estimate = static_cast<int64_t>(hll::estimate(counter).value_or(0));
    if (std::abs(estimate - count) > count / 20)
      return fail("TESTFAILED {} elements were counted as {}", count, estimate);
  }
  out.ok();
  return done;
}

}  // namespace

Family hyperloglog_commands() {
  static constexpr Binding bindings[] = {{"pfadd", pfadd},
                                         {"pfcount", pfcount},
                                         {"pfdebug", pfdebug},
                                         {"pfmerge", pfmerge},
                                         {"pfselftest", pfselftest}};
  return bindings;
}

}  // namespace seawall::backend
