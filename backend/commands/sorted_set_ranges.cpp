#include "backend/commands/sorted_sets.h"

namespace seawall::backend {
namespace {

enum class By : uint8_t { rank, score, name };

// One end of a range by score or by name.
struct Bound {
  double score = 0;
  /// A bound by name has none if it is `-` or `+`; the sign of `score` then says which.
  std::optional<std::string_view> name;
  bool excluded = false;

  static Result<Bound> of_score(std::string_view word) {
    Bound bound{.excluded = word.starts_with('(')};
    word.remove_prefix(bound.excluded);
    const auto score = parse_loose_double(word);
    if (!score) return Error("ERR min or max is not a float");
    bound.score = *score;
    return bound;
  }

  static Result<Bound> of_name(std::string_view word) {
    if (word == "-" || word == "+") return Bound{.score = word == "-" ? -1.0 : 1.0};
    if (word.starts_with('(') || word.starts_with('['))
      return Bound{.name = word.substr(1), .excluded = word[0] == '('};
    return Error("ERR min or max not valid string range item");
  }

  size_t count_below(const SortedSet& set, By by, bool or_equal) const {
    if (by == By::score) return set.count_below_score(score, or_equal);
    if (name) return set.count_below_name(*name, or_equal);
    return score < 0 ? 0 : set.size();
  }
};

struct Range {
  By by;
  IndexRange indexes;
  Bound min;
  Bound max;

  static Result<Range> parse(By by, std::string_view min, std::string_view max) {
    if (by == By::rank) return Range{by, TRY(IndexRange::parse(min, max))};
    const auto parse_bound = by == By::score ? Bound::of_score : Bound::of_name;
    Range range{by};
    range.min = TRY(parse_bound(min));
    range.max = TRY(parse_bound(max));
    return range;
  }

  Slice within(const SortedSet& set) const {
    if (by == By::rank) return indexes.within(set.size());
    const size_t first = min.count_below(set, by, min.excluded);
    return {first, std::max(first, max.count_below(set, by, !max.excluded)) - first};
  }
};

// All forms of ZRANGE. The older commands come with their kind and direction fixed.
struct Query {
  Range range;
  bool reverse = false;
  bool with_scores = false;
  int64_t offset = 0;
  int64_t limit = -1;

  static Result<Query> parse(Arguments& args, std::optional<By> by, std::optional<bool> reverse,
                             bool stores) {
    Query query;
    std::string_view min = args.next();
    std::string_view max = args.next();
    while (args.more()) {
      if (!stores && args.take("withscores")) {
        query.with_scores = true;
      } else if (args.take("limit", 2)) {
        query.offset = TRY(args.integer());
        query.limit = TRY(args.integer());
      } else if (!reverse && args.take("rev")) {
        reverse = true;
      } else if (!by && args.take("bylex")) {
        by = By::name;
      } else if (!by && args.take("byscore")) {
        by = By::score;
      } else {
        return wire::syntax_error();
      }
    }
    const By kind = by.value_or(By::rank);
    query.reverse = reverse.value_or(false);
    if (query.limit != -1 && kind == By::rank)
      return Error(
          "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
    if (query.with_scores && kind == By::name)
      return Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    if (query.reverse && kind != By::rank) std::swap(min, max);
    query.range = TRY(Range::parse(kind, min, max));
    return query;
  }

  Slice within(const SortedSet& set) const {
    const Slice all = range.within(set);
    if (range.by == By::rank)
      return {reverse ? set.size() - all.first - all.count : all.first, all.count};
    // As unsigned numbers, a negative offset skips all and a negative limit is none.
    const size_t skipped = std::min<size_t>(offset, all.count);
    const size_t count = std::min<size_t>(limit, all.count - skipped);
    return {all.first + (reverse ? all.count - skipped - count : skipped), count};
  }
};

Outcome reply_range(Context& ctx, Arguments& args, Reply& out, std::optional<By> by,
                    std::optional<bool> reverse) {
  const std::string_view key = args.next();
  const Query query = TRY(Query::parse(args, by, reverse, false));
  const SortedSet& set = *TRY(read_or_empty<SortedSet>(ctx, key));
  const Slice slice = query.within(set);
  set.for_ranks(slice.first, slice.count, query.reverse,
                MemberList(out, slice.count, query.with_scores));
  return done;
}

Outcome zrange(Context& ctx, Arguments args, Reply& out) {
  return reply_range(ctx, args, out, std::nullopt, std::nullopt);
}

template <By Kind, bool Reverse>
Outcome fixed_range(Context& ctx, Arguments args, Reply& out) {
  return reply_range(ctx, args, out, Kind, Reverse);
}

Outcome zrangestore(Context& ctx, Arguments args, Reply& out) {
  const Args keys = args.next(2);
  const Query query = TRY(Query::parse(args, std::nullopt, std::nullopt, true));
  const SortedSet& set = *TRY(read_or_empty<SortedSet>(ctx, keys[1]));
  const Slice slice = query.within(set);
  std::vector<ScoredMember> members;
  members.reserve(slice.count);
  set.for_ranks(slice.first, slice.count, false, [&](auto member) { members.push_back(member); });
  return store_members(ctx, out, keys[0], members, "zrangestore");
}

template <By Kind>
Outcome count(Context& ctx, Arguments args, Reply& out) {
  const Range range = TRY(Range::parse(Kind, args[2], args[3]));
  return reply_integer(out, range.within(*TRY(read_or_empty<SortedSet>(ctx, args[1]))).count);
}

template <By Kind>
Outcome remove(Context& ctx, Arguments args, Reply& out) {
  const Range range = TRY(Range::parse(Kind, args[2], args[3]));
  SortedSet* set = TRY(ctx.edit<SortedSet>(args[1]));
  const Slice slice = set == nullptr ? Slice{} : range.within(*set);
  if (slice.count > 0) {
    // A set that loses everything is freed whole, off the request's path.
    const size_t left = set->size() - slice.count;
    if (left > 0) set->erase_ranks(slice.first, slice.count);
    shrank(ctx, args[1], Event::sorted_set, args.command().name, left);
  }
  return reply_integer(out, slice.count);
}

}  // namespace

Family sorted_set_range_commands() {
  static constexpr Binding bindings[] = {
      {"zcount", count<By::score>},
      {"zlexcount", count<By::name>},
      {"zrange", zrange},
      {"zrangebylex", fixed_range<By::name, false>},
      {"zrangebyscore", fixed_range<By::score, false>},
      {"zrangestore", zrangestore},
      {"zremrangebylex", remove<By::name>},
      {"zremrangebyrank", remove<By::rank>},
      {"zremrangebyscore", remove<By::score>},
      {"zrevrange", fixed_range<By::rank, true>},
      {"zrevrangebylex", fixed_range<By::name, true>},
      {"zrevrangebyscore", fixed_range<By::score, true>},
  };
  return bindings;
}

}  // namespace seawall::backend
