#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "backend/commands/collections.h"
#include "wire/random.h"

/// Random members of hashes, sets and sorted sets.
namespace seawall::backend {

/// Calls `visit(record)` for `count` different records, no more than there are.
template <class T, class Visit>
void pick_distinct(const T& collection, size_t count, Visit visit) {
  if (collection.packed() || count > collection.size() / 4) {
    size_t unseen = collection.size();
    collection.for_each([&](const auto& record) {
      if (count == 0 || random_below(unseen--) >= count) return;
      --count;
      visit(record);
    });
    return;
  }
  boost::unordered_flat_set<const char*> picked(count);
  while (picked.size() < count) {
    collection.pick([&](const auto& record) {
      if (picked.insert(record.key().data()).second) visit(record);
    });
  }
}

/// Writes `picks` random records, which are more than there are: each is written once by
/// `reply_record`, and the picks are copies of that.
template <class T, class ReplyRecord>
Status reply_repeats(const T& collection, size_t picks, Reply& out, ReplyRecord reply_record) {
  // They are bounded by nothing that the client had to store.
  constexpr size_t most_bytes = size_t{128} << 20;
  const size_t mark = out.mark();
  std::vector<size_t> starts{0};
  collection.for_each([&](const auto& record) {
    reply_record(record);
    starts.push_back(out.mark() - mark);
  });
  const size_t expected = starts.back() * picks / collection.size();
  if (expected > std::max(most_bytes, 2 * starts.back()))
    return fail("ERR value is out of range, the reply would be over {} MB", most_bytes >> 20);
  const std::string records(out.buffer().view().substr(mark));
  out.rewind(mark);
  out.buffer().prepare(expected + expected / 16);
  for (; picks > 0 && !out.overflowed(); --picks) {
    const size_t index = random_below(collection.size());
    out.raw({records.data() + starts[index], starts[index + 1] - starts[index]});
  }
  return {};
}

/// `key [count [OPTION]]`, where a negative count allows repeats. With `value_option`, if there is
/// one, `reply_value(record)` follows each name.
template <class T, class ReplyValue>
Outcome reply_random(Context& ctx, Arguments& args, Reply& out, std::string_view value_option,
                     ReplyValue reply_value) {
  const std::string_view key = args.next();
  const bool counted = args.more();
  const int64_t count = counted ? TRY(args.integer(-INT64_MAX, INT64_MAX)) : 1;
  const bool with_values = args.take(value_option);
  TRY(args.end());
  if (with_values && std::abs(count) > INT64_MAX / 2) return Error("ERR value is out of range");
  const T& collection = *TRY(read_or_empty<T>(ctx, key));

  const auto reply_record = [&](const auto& record) {
    if (with_values && out.resp3()) out.array(2);
    out.bulk(record.key());
    if (with_values) reply_value(record);
  };
  if (collection.size() == 0) {
    counted ? out.array(0) : out.null();
    return done;
  }
  const size_t picks = count < 0 ? -count : std::min<size_t>(count, collection.size());
  constexpr int64_t most_repeats = 10'000'000;
  if (count < -most_repeats)
    return fail("ERR value is out of range, the lowest count is {}", -most_repeats);
  if (counted) out.array(with_values && !out.resp3() ? 2 * picks : picks);
  if (count > 1)
    pick_distinct(collection, picks, reply_record);
  else if (picks > collection.size())
    TRY(reply_repeats(collection, picks, out, reply_record));
  else
    for (size_t i = 0; i < picks && !out.overflowed(); ++i) collection.pick(reply_record);
  if (out.overflowed()) return Error("ERR the reply would be larger than 1 GB");
  return done;
}

}  // namespace seawall::backend
