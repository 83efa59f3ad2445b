#include "backend/commands/sorted_sets.h"

#include <boost/container/small_vector.hpp>
#include <cmath>

#include "backend/commands/pops.h"
#include "backend/commands/sampling.h"
#include "backend/engine/room.h"

namespace seawall::backend {
namespace {

void reply_score(Reply& out, std::optional<double> score) { score ? out.real(*score) : out.null(); }

Outcome add_with(Context& ctx, Arguments& args, Reply& out, AddRules rules) {
  const std::string_view key = args.next();
  while (args.take_switch({{"nx", &rules.only_new},
                           {"xx", &rules.only_known},
                           {"gt", &rules.only_greater},
                           {"lt", &rules.only_less},
                           {"ch", &rules.count_changed},
                           {"incr", &rules.increment}})) {
  }
  if (!args.more() || args.remaining() % 2 != 0) return wire::syntax_error();
  if (rules.only_new && rules.only_known)
    return Error("ERR XX and NX options at the same time are not compatible");
  if (rules.only_new + rules.only_greater + rules.only_less > 1)
    return Error("ERR GT, LT, and/or NX options at the same time are not compatible");
  if (rules.increment && args.remaining() > 2)
    return Error("ERR INCR option supports a single increment-element pair");
  boost::container::small_vector<ScoredMember, 8> members;
  while (args.more()) {
    const double score = TRY(args.real());
    members.push_back({score, args.next()});
  }
  return add_members(ctx, out, key, {members.data(), members.size()}, rules);
}

Outcome zadd(Context& ctx, Arguments args, Reply& out) { return add_with(ctx, args, out, {}); }

Outcome zincrby(Context& ctx, Arguments args, Reply& out) {
  return add_with(ctx, args, out, {.increment = true});
}

Outcome zscore(Context& ctx, Arguments args, Reply& out) {
  reply_score(out, TRY(read_or_empty<SortedSet>(ctx, args[1]))->score(args[2]));
  return done;
}

Outcome zmscore(Context& ctx, Arguments args, Reply& out) {
  const SortedSet& set = *TRY(read_or_empty<SortedSet>(ctx, args.next()));
  out.array(args.remaining());
  for (const std::string_view name : args.rest()) reply_score(out, set.score(name));
  return done;
}

template <bool Reverse>
Outcome rank(Context& ctx, Arguments args, Reply& out) {
  const SortedSet& set = *TRY(read_or_empty<SortedSet>(ctx, args[1]));
  const auto found = set.rank(args[2]);
  found ? out.integer(Reverse ? set.size() - 1 - *found : *found) : out.null();
  return done;
}

Outcome zrandmember(Context& ctx, Arguments args, Reply& out) {
  return reply_random<SortedSet>(ctx, args, out, "withscores",
                                 [&](const ScoredMember& member) { out.real(member.score); });
}

Outcome zscan(Context& ctx, Arguments args, Reply& out) {
  return scan_collection<SortedSet>(ctx, args, out, [](ScanPage& page, const ScoredMember& member) {
    page.add_value(wire::NumberText(member.score));
  });
}

// Replies with `count` members, which are there: each in an array of its own if `Paired`.
template <bool Paired>
Status take(Context& ctx, Reply& out, const Source<SortedSet>& source, End end, size_t count) {
  SortedSet& set = *source.value;
  const size_t first = end == End::front ? 0 : set.size() - count;
  if (wire::memory_is_capped) [[unlikely]] {
    size_t bytes = count * bytes_beside_a_word;
    set.for_ranks(first, count, false, [&](auto member) { bytes += member.name.size(); });
    TRY(check_room_for_reply(ctx, bytes));
  }
  set.for_ranks(first, count, end == End::back, [&](const ScoredMember& member) {
    if (Paired) out.array(2);
    out.bulk(member.name);
    out.real(member.score);
  });
  set.erase_ranks(first, count);
  shrank(ctx, source.key, Event::sorted_set, end == End::front ? "zpopmin" : "zpopmax", set.size());
  return {};
}

template <End Side>
Outcome pop(Context& ctx, Arguments args, Reply& out) {
  if (args.size() > 3) return wire::syntax_error();
  const size_t wanted = args.size() == 3 ? TRY(parse_count(args[2])) : 1;
  const bool paired = args.size() == 3 && out.resp3();
  SortedSet* set = TRY(ctx.edit<SortedSet>(args[1]));
  const size_t count = set == nullptr ? 0 : std::min(wanted, set->size());
  out.array(paired ? count : 2 * count);
  if (count > 0) TRY((paired ? take<true> : take<false>)(ctx, out, {args[1], set}, Side, count));
  return done;
}

template <End Side>
Outcome blocking_pop(Context& ctx, Arguments args, Reply& out) {
  return pop_one_or_wait<SortedSet>(ctx, args, out, Side, 2, take<false>);
}

template <bool Blocking>
Outcome multi_pop(Context& ctx, Arguments args, Reply& out) {
  return pop_from_first<SortedSet>(ctx, args, out, Blocking, {"min", "max"}, take<true>);
}

}  // namespace

Outcome add_members(Context& ctx, Reply& out, std::string_view key,
                    std::span<const ScoredMember> members, const AddRules& rules) {
  SortedSet* set =
      rules.only_known ? TRY(ctx.edit<SortedSet>(key)) : TRY(ctx.edit_or_create<SortedSet>(key));
  size_t added = 0;
  size_t moved = 0;
  std::optional<double> last_score;
  for (ScoredMember member : set == nullptr ? members.first(0) : members) {
    const std::optional<double> old = set->score(member.name);
    if (old ? rules.only_new : rules.only_known) continue;
    if (old && rules.increment) member.score += *old;
    if (std::isnan(member.score)) return Error("ERR resulting score is not a number (NaN)");
    if (!old) {
      set->insert(member, ctx.limits().sorted_set);
      ++added;
    } else if ((rules.only_greater && member.score <= *old) ||
               (rules.only_less && member.score >= *old)) {
      continue;
    } else if (member.score != *old) {
      set->rescore(member);
      ++moved;
    }
    last_score = member.score;
  }
  if (added + moved > 0) ctx.changed(key, Event::sorted_set, rules.increment ? "zincr" : "zadd");
  if (!rules.increment) return reply_integer(out, rules.count_changed ? added + moved : added);
  reply_score(out, last_score);
  return done;
}

Outcome store_members(Context& ctx, Reply& out, std::string_view key,
                      std::span<const ScoredMember> members, std::string_view event) {
  if (wire::memory_is_capped) [[unlikely]] {
    size_t bytes = 0;
    for (const ScoredMember& member : members) bytes += member.name.size() + bytes_beside_a_word;
    TRY(check_room(ctx, bytes));
  }
  return store_result(ctx, out, key, SortedSet::from_sorted(members, ctx.limits().sorted_set),
                      Event::sorted_set, event);
}

Family sorted_set_commands() {
  static constexpr Binding bindings[] = {
      {"bzmpop", multi_pop<true>},
      {"bzpopmax", blocking_pop<End::back>},
      {"bzpopmin", blocking_pop<End::front>},
      {"zadd", zadd},
      {"zcard", reply_size<SortedSet>},
      {"zincrby", zincrby},
      {"zmpop", multi_pop<false>},
      {"zmscore", zmscore},
      {"zpopmax", pop<End::back>},
      {"zpopmin", pop<End::front>},
      {"zrandmember", zrandmember},
      {"zrank", rank<false>},
      {"zrem", erase_names<SortedSet, Event::sorted_set>},
      {"zrevrank", rank<true>},
      {"zscan", zscan},
      {"zscore", zscore},
  };
  return bindings;
}

}  // namespace seawall::backend
