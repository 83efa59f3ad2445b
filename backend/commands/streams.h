#pragma once

#include "backend/commands/collections.h"
#include "backend/commands/repeats.h"
#include "backend/types/stream.h"

/// What the stream commands share.
namespace seawall::backend {

/// "ms-sequence" or "ms", which has `default_sequence`.
Result<StreamId> parse_id(std::string_view word, uint64_t default_sequence = 0);
Result<std::vector<StreamId>> parse_ids(Args words);
/// An id, or `-` or `+` for the lowest and the highest.
Result<StreamId> parse_id_or_extreme(std::string_view word, uint64_t default_sequence = 0);
/// The ends of an interval, where "(id" leaves the id out.
Result<StreamId> parse_start(std::string_view word);
Result<StreamId> parse_end(std::string_view word);

void reply_entry(Reply& out, const StreamEntry& entry);
/// An array of at most `count` entries; zero is no limit.
void reply_entries(Reply& out, const Stream& stream, StreamId low, StreamId high, size_t count,
                   bool reverse = false);

struct GroupName {
  std::string_view key;
  std::string_view group;
};

/// These two count a change to a group and log it as it turned out: a delivery, or a new last id.
void note_delivery(Context& ctx, GroupName where, const Delivery& delivery);
void note_progress(Context& ctx, GroupName where, const ConsumerGroup& group);

/// The consumer of this name, added if need be, and marked as seen.
Consumer& meet_consumer(Context& ctx, GroupName where, ConsumerGroup& group, std::string_view name);

/// Adds up what a read or a claim is about to hand to a consumer, so that it can be refused before
/// anything changes. The log and the table of consumers see the names again for each entry.
class Handout {
 public:
  /// `names` are the bytes of the key, the group and the consumer.
  Handout(const Context& ctx, size_t names) : names_(names), repeats_(ctx) {}

  /// Whether a request with this many keys or ids could be refused at all.
  bool is_needed(size_t mentions) const;
  /// Null for an entry that is deleted or not returned. False once the request has asked too much.
  bool add(const StreamEntry* entry);
  Status check(const Context& ctx) const;

 private:
  size_t names_;
  size_t entries_ = 0;
  Repeats repeats_;
};

Error no_such_group(std::string_view key, std::string_view group);

}  // namespace seawall::backend
