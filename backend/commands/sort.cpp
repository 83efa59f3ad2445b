#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "backend/commands/collections.h"
#include "backend/commands/repeats.h"
#include "backend/engine/room.h"
#include "backend/types/hash.h"
#include "backend/types/list.h"
#include "backend/types/set.h"
#include "backend/types/sorted_set.h"
#include "wire/acl/permissions.h"
#include "wire/session/client.h"

namespace seawall::backend {
namespace {

// "#" is the element itself. Otherwise the element takes the place of the first "*" in the name of
// a string, or of a hash if "->field" follows.
std::optional<std::string_view> look_up(Context& ctx, std::string_view pattern,
                                        std::string_view element) {
  if (pattern == "#") return element;
  const size_t star = pattern.find('*');
  if (star == pattern.npos) return std::nullopt;
  std::string_view suffix = pattern.substr(star + 1);
  std::string_view field;
  if (const size_t arrow = suffix.find("->"); arrow != suffix.npos && arrow + 2 < suffix.size()) {
    field = suffix.substr(arrow + 2);
    suffix = suffix.substr(0, arrow);
  }
  const Entry* entry =
      ctx.find(std::string(pattern.substr(0, star)).append(element).append(suffix));
  if (entry == nullptr) return std::nullopt;
  if (field.empty()) return entry->is_string() ? std::optional(entry->string()) : std::nullopt;
  if (!entry->is<Hash>() || entry->as<Hash>().deadline(field) < ctx.now) return std::nullopt;
  return entry->as<Hash>().get(field);
}

class Sort {
 public:
  explicit Sort(Context& ctx) : ctx_(ctx) {}

  Outcome run(Arguments& args, Reply& out) {
    const std::string_view key = args.next();
    while (args.more()) TRY(parse_option(args));
    if (gets_.empty()) gets_.emplace_back("#");
    List stored;
    TRY(before_changing([&]() -> Status {
      if (const Entry* entry = ctx_.find(key)) TRY(collect(*entry));
      if (sorts_) TRY(sort());
      return emit(out, stored);
    }));
    if (!target_) return done;
    return store_result(ctx_, out, *target_, std::move(stored), Event::list, "sortstore");
  }

 private:
  struct Item {
    std::string_view element;
    double number = 0;
    std::optional<std::string_view> text;
  };

  Result<std::optional<std::string_view>> fetch(std::string_view pattern, const Item& item,
                                                Repeats& repeats) {
    const auto value = look_up(ctx_, pattern, item.element);
    repeats.add(pattern);
    if (pattern != "#") repeats.add(item.element);
    if (value) repeats.add(*value);
    TRY(repeats.check());
    return value;
  }

  Status emit(Reply& out, List& stored) {
    // GET patterns multiply the elements, and each may name a large value.
    const size_t most_added = std::clamp<size_t>(32 * items_.size(), 1'000'000, 10'000'000);
    constexpr size_t bytes_beside_a_value = 16;
    if (items_.size() * (gets_.size() - 1) > most_added && !ctx_.replaying) {
      return fail("ERR the GET patterns would add more than {} values", most_added);
    }
    std::vector<std::optional<std::string_view>> values;
    values.reserve(items_.size() * gets_.size());
    Repeats repeats(ctx_);
    size_t bytes = 0;
    for (const Item& item : items_) {
      for (const std::string_view pattern : gets_) {
        bytes += values.emplace_back(TRY(fetch(pattern, item, repeats))).value_or("").size();
      }
    }
    if (bytes > Reply::max_size) return Error("ERR the result would be larger than 1 GB");
    if (target_) {
      TRY(check_room(ctx_, bytes + values.size() * bytes_beside_a_value));
      for (const auto& value : values) stored.push(End::back, value.value_or(""));
    } else {
      out.array(values.size());
      for (const auto& value : values) value ? out.bulk(*value) : out.null();
    }
    return {};
  }

  Status parse_option(Arguments& args) {
    if (args.take("asc")) {
      descending_ = false;
    } else if (args.take("desc")) {
      descending_ = true;
    } else if (args.take("alpha")) {
      by_text_ = true;
    } else if (args.take("limit", 2)) {
      offset_ = std::max<int64_t>(0, TRY(args.integer()));
      limit_ = TRY(args.integer());
    } else if (!args.command().is(wire::flag::readonly) && args.take("store", 1)) {
      target_ = args.next();
    } else if (args.take("by", 1)) {
      by_ = args.next();
      if (by_.find('*') != by_.npos) return check_access("BY");
      sorts_ = false;
    } else if (args.take("get", 1)) {
      gets_.push_back(args.next());
      return check_access("GET");
    } else {
      return wire::syntax_error();
    }
    return {};
  }

  Status check_access(std::string_view option) {
    // The check reads the whole request, so it is not made for each of many patterns.
    if (std::exchange(access_checked_, true)) return {};
    if (ctx_.config.cluster.enabled)
      return fail("ERR {} option of SORT denied in Cluster mode.", option);
    if (ctx_.client.permissions().reads_every_key(wire::Request::of(ctx_.words))) return {};
    return fail("ERR {} option of SORT denied due to insufficient ACL permissions.", option);
  }

  Slice window(size_t size) const {
    const size_t first = std::min(offset_, size);
    return {first, std::min(limit_, size - first)};
  }

  void keep(Slice slice) {
    items_.resize(slice.first + slice.count);
    items_.erase(items_.begin(), items_.begin() + slice.first);
  }

  // All elements if they are to be sorted; otherwise those to return, in their order.
  Status collect(const Entry& entry) {
    const auto wanted = [&](size_t size) { return sorts_ ? Slice{0, size} : window(size); };
    if (entry.is<List>()) {
      const List& list = entry.as<List>();
      const Slice slice = wanted(list.size());
      if (slice.count == 0) return {};
      list.walk(descending_ ? list.size() - 1 - slice.first : slice.first, descending_,
                [&](auto element) {
                  items_.push_back({element});
                  return items_.size() < slice.count;
                });
    } else if (entry.is<SortedSet>()) {
      const SortedSet& set = entry.as<SortedSet>();
      const Slice slice = wanted(set.size());
      set.for_ranks(descending_ ? set.size() - slice.first - slice.count : slice.first, slice.count,
                    descending_, [&](auto member) { items_.push_back({member.name}); });
    } else if (entry.is<Set>()) {
      const Set& set = entry.as<Set>();
      set.for_each([&](SetMember member) {
        items_.push_back({set.of_integers() ? numbers_.emplace_back(member.name) : member.name});
      });
      // A set's own order differs between copies, so it must not reach a write.
      if (!sorts_ && (target_ || ctx_.in_script)) {
        sorts_ = by_text_ = true;
        by_ = "#";
      }
      keep(wanted(set.size()));
    } else {
      return wrong_type();
    }
    return {};
  }

  Status sort() {
    Repeats repeats(ctx_);
    for (Item& item : items_) {
      const auto weight = TRY(fetch(by_, item, repeats));
      if (by_text_) {
        item.text = weight;
      } else if (weight) {
        const auto number = parse_loose_double(*weight);
        const bool overflows = number && std::isinf(*number) && !wire::parse_double(*weight);
        if (!number || overflows)
          return Error("ERR One or more scores can't be converted into double");
        item.number = *number;
      }
    }
    const auto precedes = [this](const Item& first, const Item& second) {
      const Item& a = descending_ ? second : first;
      const Item& b = descending_ ? first : second;
      if (a.number != b.number) return a.number < b.number;
      return by_text_ ? a.text < b.text : a.element < b.element;
    };
    // Equal texts keep the order of the collection, so that the result is the same on every copy.
    const Slice slice = window(items_.size());
    if (by_text_ && by_ != "#") {
      if (descending_) std::reverse(items_.begin(), items_.end());
      std::stable_sort(items_.begin(), items_.end(), precedes);
    } else {
      const auto end = items_.begin() + slice.first + slice.count;
      std::nth_element(items_.begin(), end, items_.end(), precedes);
      std::sort(items_.begin(), end, precedes);
    }
    keep(slice);
    return {};
  }

  Context& ctx_;
  std::string_view by_ = "#";
  std::vector<std::string_view> gets_;
  std::optional<std::string_view> target_;
  size_t offset_ = 0;
  /// A negative count turns into one that no collection reaches.
  size_t limit_ = SIZE_MAX;
  bool access_checked_ = false;
  bool sorts_ = true;
  bool descending_ = false;
  bool by_text_ = false;
  std::vector<Item> items_;
  std::deque<std::string> numbers_;
};

Outcome sort(Context& ctx, Arguments args, Reply& out) { return Sort(ctx).run(args, out); }

}  // namespace

Family sort_commands() {
  static constexpr Binding bindings[] = {{"sort", sort}, {"sort_ro", sort}};
  return bindings;
}

}  // namespace seawall::backend
