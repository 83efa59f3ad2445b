// GEOSEARCH, GEORADIUS and their variants.

#include <algorithm>

#include "backend/commands/geo.h"

namespace seawall::backend {
namespace {

// How a command spells a search.
enum class Syntax : uint8_t { radius, radius_by_member, search, search_store };

class Search {
 public:
  Search(Context& ctx, Arguments& args, Syntax syntax) : ctx_(ctx), args_(args), syntax_(syntax) {}

  Outcome run(Reply& out) {
    TRY(parse());
    const std::vector<Hit> hits = set_ == nullptr ? std::vector<Hit>() : find();
    if (target_) return store(out, hits);
    out.array(hits.size());
    for (const Hit& hit : hits) {
      if (extras() > 0) out.array(1 + extras());
      out.bulk(hit.member.name);
      if (with_distance_) reply_distance(out, hit.meters / unit_);
      if (with_hash_) out.integer(static_cast<int64_t>(hit.member.score));
      if (with_point_) reply_point(out, geo::from_score(hit.member.score));
    }
    return done;
  }

 private:
  enum class Center : uint8_t { none, member, point };
  enum class Order : uint8_t { none, nearest, farthest };

  struct Hit {
    ScoredMember member;
    double meters;
  };

  int extras() const { return with_distance_ + with_hash_ + with_point_; }
  bool named_parts() const { return syntax_ >= Syntax::search; }

  Status parse() {
    if (syntax_ == Syntax::search_store) target_ = args_.next();
    set_ = TRY(ctx_.read<SortedSet>(args_.next()));
    if (syntax_ == Syntax::radius_by_member && set_ == nullptr) {
      args_.next(3);
    } else if (!named_parts()) {
      TRY(parse_center(syntax_ == Syntax::radius ? Center::point : Center::member));
      TRY(parse_radius());
    }
    while (args_.more()) TRY(parse_option());

    if (target_ && extras() > 0)
      return fail("ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                  named_parts() ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    if (named_parts() && center_ == Center::none)
      return fail("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for {}", args_[0]);
    if (named_parts() && unit_ == 0)
      return fail("ERR exactly one of BYRADIUS and BYBOX can be specified for {}", args_[0]);
    if (any_ && !count_) return Error("ERR the ANY argument requires COUNT argument");
    if (count_ && !any_ && order_ == Order::none) order_ = Order::nearest;
    return {};
  }

  Status parse_option() {
    if (args_.take("withdist")) {
      with_distance_ = true;
    } else if (args_.take("withhash")) {
      with_hash_ = true;
    } else if (args_.take("withcoord")) {
      with_point_ = true;
    } else if (args_.take("any")) {
      any_ = true;
    } else if (args_.take("asc")) {
      order_ = Order::nearest;
    } else if (args_.take("desc")) {
      order_ = Order::farthest;
    } else if (args_.take("count", 1)) {
      const int64_t count = TRY(args_.integer());
      if (count <= 0) return Error("ERR COUNT must be > 0");
      count_ = count;
    } else {
      return named_parts() ? parse_named_part() : parse_target();
    }
    return {};
  }

  Status parse_target() {
    if (args_.command().is(wire::flag::readonly)) return wire::syntax_error();
    stores_distance_ = args_.take("storedist", 1);
    if (!stores_distance_ && !args_.take("store", 1)) return wire::syntax_error();
    target_ = args_.next();
    return {};
  }

  Status parse_named_part() {
    if (center_ != Center::point && args_.take("frommember", 1))
      return parse_center(Center::member);
    if (center_ != Center::member && args_.take("fromlonlat", 2))
      return parse_center(Center::point);
    if (!area_.is_box && args_.take("byradius", 2)) return parse_radius();
    if ((area_.is_box || unit_ == 0) && args_.take("bybox", 3)) return parse_box();
    if (!target_ || !args_.take("storedist")) return wire::syntax_error();
    stores_distance_ = true;
    return {};
  }

  Status parse_center(Center center) {
    center_ = center;
    if (center == Center::point) {
      area_.center = TRY(parse_point(args_));
    } else if (const std::string_view name = args_.next(); set_ != nullptr) {
      const auto point = locate(*set_, name);
      if (!point) return Error("ERR could not decode requested zset member");
      area_.center = *point;
    }
    return {};
  }

  Status parse_radius() {
    const double radius = TRY(wire::to_real(args_.next(), "ERR need numeric radius"));
    if (radius < 0) return Error("ERR radius cannot be negative");
    unit_ = TRY(parse_unit(args_));
    area_.half_width = area_.half_height = radius * unit_;
    return {};
  }

  Status parse_box() {
    const double width = TRY(wire::to_real(args_.next(), "ERR need numeric width"));
    const double height = TRY(wire::to_real(args_.next(), "ERR need numeric height"));
    if (width < 0 || height < 0) return Error("ERR height or width cannot be negative");
    unit_ = TRY(parse_unit(args_));
    area_ = {area_.center, true, width * unit_ / 2, height * unit_ / 2};
    return {};
  }

  std::vector<Hit> find() const {
    // Candidates come a few at a time, so that ANY can stop early.
    constexpr size_t step = 256;
    const size_t enough = any_ ? *count_ : SIZE_MAX;
    std::vector<Hit> hits;
    for (const geo::ScoreSpan span : area_.cover()) {
      const size_t end = set_->count_below_score(span.max, false);
      size_t rank = set_->count_below_score(span.min, false);
      for (; rank < end && hits.size() < enough; rank += step) {
        set_->for_ranks(rank, std::min(step, end - rank), false, [&](const ScoredMember& member) {
          const auto meters = area_.distance_within(geo::from_score(member.score));
          if (meters && hits.size() < enough) hits.push_back({member, *meters});
        });
      }
    }
    const size_t kept = std::min(hits.size(), count_.value_or(SIZE_MAX));
    const auto precedes = [this](const Hit& a, const Hit& b) {
      if (a.meters == b.meters) return a.member < b.member;
      return (a.meters < b.meters) == (order_ == Order::nearest);
    };
    if (kept < hits.size())
      std::nth_element(hits.begin(), hits.begin() + kept, hits.end(), precedes);
    hits.resize(kept);
    if (order_ != Order::none) std::sort(hits.begin(), hits.end(), precedes);
    return hits;
  }

  Outcome store(Reply& out, const std::vector<Hit>& hits) {
    std::vector<ScoredMember> members;
    members.reserve(hits.size());
    for (const Hit& hit : hits)
      members.push_back(
          {stores_distance_ ? hit.meters / unit_ : hit.member.score, hit.member.name});
    std::sort(members.begin(), members.end());
    return store_members(ctx_, out, *target_, members,
                         named_parts() ? "geosearchstore" : "georadiusstore");
  }

  Context& ctx_;
  Arguments& args_;
  Syntax syntax_;
  const SortedSet* set_ = nullptr;
  geo::Area area_;
  Center center_ = Center::none;
  /// Zero until a shape is given.
  double unit_ = 0;
  Order order_ = Order::none;
  std::optional<size_t> count_;
  std::optional<std::string_view> target_;
  bool any_ = false;
  bool stores_distance_ = false;
  bool with_distance_ = false;
  bool with_hash_ = false;
  bool with_point_ = false;
};

template <Syntax Spelling>
Outcome search(Context& ctx, Arguments args, Reply& out) {
  return Search(ctx, args, Spelling).run(out);
}

}  // namespace

Family geo_search_commands() {
  static constexpr Binding bindings[] = {
      {"georadius", search<Syntax::radius>},
      {"georadius_ro", search<Syntax::radius>},
      {"georadiusbymember", search<Syntax::radius_by_member>},
      {"georadiusbymember_ro", search<Syntax::radius_by_member>},
      {"geosearch", search<Syntax::search>},
      {"geosearchstore", search<Syntax::search_store>},
  };
  return bindings;
}

}  // namespace seawall::backend
