#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <deque>

#include "backend/commands/repeats.h"
#include "backend/commands/sorted_sets.h"
#include "backend/types/set.h"

namespace seawall::backend {
namespace {

enum class Operation : uint8_t { unite, intersect, subtract };
enum class Output : uint8_t { members, stored, count };
enum class Aggregate : uint8_t { sum, min, max };

using Members = std::vector<ScoredMember>;

// Infinity times zero, or minus infinity, counts as zero.
double defined(double score) { return std::isnan(score) ? 0 : score; }

// A sorted set, a set (whose scores are all 1) or a missing key.
struct Input {
  const SortedSet* sorted = nullptr;
  const Set* plain = nullptr;
  double weight = 1;

  size_t size() const { return sorted != nullptr ? sorted->size() : plain ? plain->size() : 0; }

  std::optional<double> score(std::string_view name) const {
    if (sorted != nullptr) return sorted->score(name);
    return plain != nullptr && plain->contains(name) ? std::optional(1.0) : std::nullopt;
  }
};

class Combination {
 public:
  bool with_scores = false;

  Status parse(Context& ctx, Arguments& args, Operation operation, Output output) {
    const int64_t key_count = TRY(args.integer());
    if (key_count < 1)
      return fail("ERR at least 1 input key is needed for '{}' command", args.command().name);
    if (static_cast<size_t>(key_count) > args.remaining()) return wire::syntax_error();
    for (const std::string_view key : args.next(key_count)) inputs_.push_back(TRY(read(ctx, key)));

    const bool weighs = operation != Operation::subtract && output != Output::count;
    while (args.more()) {
      if (weighs && args.take("weights", key_count)) {
        for (Input& input : inputs_)
          input.weight = TRY(wire::to_real(args.next(), "ERR weight value is not a float"));
      } else if (weighs && args.take("aggregate", 1)) {
        if (args.take("sum"))
          aggregate_ = Aggregate::sum;
        else if (args.take("min"))
          aggregate_ = Aggregate::min;
        else if (args.take("max"))
          aggregate_ = Aggregate::max;
        else
          return wire::syntax_error();
      } else if (output == Output::members && args.take("withscores")) {
        with_scores = true;
      } else if (output == Output::count && args.take("limit", 1)) {
        limit_ = TRY(args.integer(0, INT64_MAX, "ERR LIMIT can't be negative"));
      } else {
        return wire::syntax_error();
      }
    }
    return check_repeats(ctx);
  }

  /// In no order. The names last as long as this object and the inputs do.
  Result<Members> run(Operation operation) {
    if (operation == Operation::subtract) return subtract();
    // Sums round by their order, so this is Redis's: smallest input first.
    std::stable_sort(inputs_.begin(), inputs_.end(),
                     [](const Input& a, const Input& b) { return a.size() < b.size(); });
    return operation == Operation::unite ? unite() : intersect();
  }

 private:
  static Result<Input> read(Context& ctx, std::string_view key) {
    const Entry* entry = ctx.find(key);
    if (entry == nullptr) return Input{};
    if (entry->is<SortedSet>()) return Input{.sorted = &entry->as<SortedSet>()};
    if (entry->is<Set>()) return Input{.plain = &entry->as<Set>()};
    return wrong_type();
  }

  Status check_repeats(const Context& ctx) const {
    // With so few, the work is at most doubled.
    if (inputs_.size() <= 2) return {};
    Repeats repeats(ctx);
    for (const Input& input : inputs_) {
      if (input.sorted != nullptr) repeats.add(input.sorted, input.sorted->memory_usage());
      if (input.plain != nullptr) repeats.add(input.plain, input.plain->memory_usage());
    }
    return repeats.check();
  }

  // Calls `visit(member)` until it returns false.
  template <class Visit>
  void walk(const Input& input, Visit visit) {
    bool wanted = input.size() > 0;
    const auto visit_scored = [&](const ScoredMember& member) { wanted = wanted && visit(member); };
    const auto visit_plain = [&](SetMember member) {
      visit_scored(
          {1, input.plain->of_integers() ? numbers_.emplace_back(member.name) : member.name});
    };
    for (uint32_t cursor = 0; wanted; wanted = wanted && cursor != 0) {
      cursor = input.sorted != nullptr ? input.sorted->scan(cursor, visit_scored)
                                       : input.plain->scan(cursor, visit_plain);
    }
  }

  double fold(double total, double score) const {
    if (aggregate_ == Aggregate::sum) return defined(total + score);
    return aggregate_ == Aggregate::min ? std::min(total, score) : std::max(total, score);
  }

  Members unite() {
    Members members;
    boost::unordered_flat_map<std::string_view, size_t, KeyHash> positions(inputs_.back().size());
    for (const Input& input : inputs_) {
      walk(input, [&](const ScoredMember& member) {
        const double score = defined(member.score * input.weight);
        const auto [position, added] = positions.try_emplace(member.name, members.size());
        if (added)
          members.push_back({score, member.name});
        else
          members[position->second].score = fold(members[position->second].score, score);
        return true;
      });
    }
    return members;
  }

  Members intersect() {
    Members members;
    walk(inputs_[0], [&](const ScoredMember& member) {
      double total = defined(member.score * inputs_[0].weight);
      for (const Input& other : std::span(inputs_).subspan(1)) {
        const auto score = other.score(member.name);
        if (!score) return true;
        total = fold(total, *score * other.weight);
      }
      members.push_back({total, member.name});
      return members.size() != limit_;
    });
    return members;
  }

  Members subtract() {
    // Inputs are probed for each member of the first, unless listing their own is less work.
    const auto probed = std::partition(inputs_.begin() + 1, inputs_.end(), [&](const Input& input) {
      return input.size() < inputs_[0].size() / 2;
    });
    boost::unordered_flat_map<std::string_view, bool, KeyHash> listed;
    std::for_each(inputs_.begin() + 1, probed, [&](const Input& input) {
      walk(input, [&](const ScoredMember& member) { return listed[member.name] = true; });
    });
    Members members;
    walk(inputs_[0], [&](const ScoredMember& member) {
      const auto has_it = [&](const Input& input) { return input.score(member.name).has_value(); };
      if (!listed.contains(member.name) && std::none_of(probed, inputs_.end(), has_it))
        members.push_back(member);
      return true;
    });
    return members;
  }

  std::vector<Input> inputs_;
  Aggregate aggregate_ = Aggregate::sum;
  size_t limit_ = 0;
  std::deque<std::string> numbers_;
};

Outcome combine(Context& ctx, Arguments& args, Reply& out, Operation operation, Output output) {
  const std::string_view target = output == Output::stored ? args.next() : "";
  Combination combination;
  TRY(combination.parse(ctx, args, operation, output));
  Members members = TRY(combination.run(operation));
  if (output == Output::count) return reply_integer(out, members.size());
  std::sort(members.begin(), members.end());
  if (output == Output::stored)
    return store_members(ctx, out, target, members, args.command().name);
  std::for_each(members.begin(), members.end(),
                MemberList(out, members.size(), combination.with_scores));
  return done;
}

template <Operation Kind, Output Form>
Outcome handler(Context& ctx, Arguments args, Reply& out) {
  return combine(ctx, args, out, Kind, Form);
}

}  // namespace

Family sorted_set_algebra_commands() {
  static constexpr Binding bindings[] = {
      {"zdiff", handler<Operation::subtract, Output::members>},
      {"zdiffstore", handler<Operation::subtract, Output::stored>},
      {"zinter", handler<Operation::intersect, Output::members>},
      {"zintercard", handler<Operation::intersect, Output::count>},
      {"zinterstore", handler<Operation::intersect, Output::stored>},
      {"zunion", handler<Operation::unite, Output::members>},
      {"zunionstore", handler<Operation::unite, Output::stored>},
  };
  return bindings;
}

}  // namespace seawall::backend
