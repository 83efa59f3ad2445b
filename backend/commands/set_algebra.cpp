#include <algorithm>
#include <unordered_set>

#include "backend/commands/collections.h"
#include "backend/engine/room.h"
#include "backend/types/set.h"

namespace seawall::backend {
namespace {

using Sets = std::vector<const Set*>;

Result<Sets> read_sets(Context& ctx, Args keys) {
  Sets sets;
  sets.reserve(keys.size());
  for (const std::string_view key : keys) sets.push_back(TRY(read_or_empty<Set>(ctx, key)));
  // A set that comes again changes no result, except once after the first of a difference.
  constexpr size_t few = 4;
  if (sets.size() <= few) return sets;
  std::unordered_set<const Set*> seen;
  const auto is_repeat = [&](const Set* set) { return !seen.insert(set).second; };
  sets.erase(std::remove_if(sets.begin() + 1, sets.end(), is_repeat), sets.end());
  return sets;
}

bool is_smaller(const Set* one, const Set* other) { return one->size() < other->size(); }

// Calls `visit(name)` for members of all the sets, until it returns false.
template <class Visit>
void for_common(Sets& sets, Visit visit) {
  std::sort(sets.begin(), sets.end(), is_smaller);
  bool wanted = true;
  uint32_t cursor = 0;
  do {
    cursor = sets[0]->scan(cursor, [&](SetMember member) {
      const auto has_it = [&](const Set* set) { return set->contains(member.name); };
      if (wanted && std::all_of(sets.begin() + 1, sets.end(), has_it)) wanted = visit(member.name);
    });
  } while (cursor != 0 && wanted);
}

Set intersect(Sets& sets, size_t max_integers) {
  Set result;
  for_common(sets, [&](std::string_view name) { return result.add(name, max_integers); });
  return result;
}

Set unite(Sets& sets, size_t max_integers) {
  Set result;
  for (const Set* set : sets)
    set->for_each([&](SetMember member) { result.add(member.name, max_integers); });
  return result;
}

Set subtract(Sets& sets, size_t max_integers) {
  // Sets are probed for each member of the first, unless going through their own is less work.
  const auto probed = std::partition(sets.begin() + 1, sets.end(), [&](const Set* set) {
    return set->size() < sets[0]->size() / 2;
  });
  Set result;
  sets[0]->for_each([&](SetMember member) {
    if (std::none_of(probed, sets.end(),
                     [&](const Set* set) { return set->contains(member.name); }))
      result.add(member.name, max_integers);
  });
  std::for_each(sets.begin() + 1, probed, [&](const Set* set) {
    set->for_each([&](SetMember member) { result.erase(member.name); });
  });
  return result;
}

using Combine = Set (*)(Sets& sets, size_t max_integers);

Result<Set> build(Context& ctx, Args keys, Combine operation) {
  Sets sets = TRY(read_sets(ctx, keys));
  if (wire::memory_is_capped) [[unlikely]] {
    const auto smallest = std::min_element(sets.begin(), sets.end(), is_smaller);
    const auto first = operation == intersect ? smallest : sets.begin();
    size_t bytes = 0;
    std::for_each(first, operation == unite ? sets.end() : first + 1, [&](const Set* set) {
      set->for_each([&](SetMember member) { bytes += member.name.size() + bytes_beside_a_word; });
    });
    TRY(check_room(ctx, bytes));
  }
  return operation(sets, ctx.limits().set_integers);
}

template <Combine Operation>
Outcome combine(Context& ctx, Arguments args, Reply& out) {
  const Set result = TRY(build(ctx, args.rest(), Operation));
  out.set(result.size());
  result.for_each([&](SetMember member) { out.bulk(member.name); });
  return done;
}

template <Combine Operation>
Outcome combine_and_store(Context& ctx, Arguments args, Reply& out) {
  const std::string_view target = args.next();
  return store_result(ctx, out, target, TRY(build(ctx, args.rest(), Operation)), Event::set,
                      args.command().name);
}

Outcome sinter(Context& ctx, Arguments args, Reply& out) {
  Sets sets = TRY(read_sets(ctx, args.rest()));
  const size_t mark = out.mark();
  size_t count = 0;
  for_common(sets, [&](std::string_view name) {
    out.bulk(name);
    return ++count > 0;
  });
  out.set_at(mark, count);
  return done;
}

Outcome sintercard(Context& ctx, Arguments args, Reply& out) {
  const size_t key_count = TRY(parse_key_count(args.next()));
  if (key_count > args.remaining())
    return Error("ERR Number of keys can't be greater than number of args");
  const Args keys = args.next(key_count);
  size_t limit = 0;
  while (args.take("limit", 1))
    limit = TRY(args.integer(0, INT64_MAX, "ERR LIMIT can't be negative"));
  TRY(args.end());
  Sets sets = TRY(read_sets(ctx, keys));
  size_t count = 0;
  for_common(sets, [&](std::string_view) { return ++count != limit; });
  return reply_integer(out, count);
}

}  // namespace

Family set_algebra_commands() {
  static constexpr Binding bindings[] = {
      {"sdiff", combine<subtract>},
      {"sdiffstore", combine_and_store<subtract>},
      {"sinter", sinter},
      {"sintercard", sintercard},
      {"sinterstore", combine_and_store<intersect>},
      {"sunion", combine<unite>},
      {"sunionstore", combine_and_store<unite>},
  };
  return bindings;
}

}  // namespace seawall::backend
