#include "proxy/upstream/remote/merge.h"

#include <algorithm>

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/info.h"
#include "proxy/upstream/remote/shared.h"
#include "wire/commands/table.h"
#include "wire/random.h"

namespace seawall::proxy::remote {
namespace {

using wire::command_id;

/// Replies of one shape become the first, with `fold` applied to the numbers at each place.
template <class Fold>
std::string fold_numbers(Replies replies, Fold fold) {
  if (const auto error = first_error(replies)) return std::string(*error);
  Views rests(replies.begin(), replies.end());
  std::string merged;
  for (wire::Element first; !rests[0].empty();) {
    const std::string_view before = rests[0];
    wire::take_element(rests[0], first);
    for (size_t at = 1; at < rests.size(); ++at) {
      wire::Element other;
      wire::take_element(rests[at], other);
      first.number = fold(first.number, other.number);
    }
    first.kind == wire::Kind::integer ? merged += integer_reply(first.number)
                                      : merged += before.substr(0, before.size() - rests[0].size());
  }
  return merged;
}

std::string sum(Replies replies) { return fold_numbers(replies, std::plus()); }

std::string joined(Replies replies) {
  if (const auto error = first_error(replies)) return std::string(*error);
  int64_t count = 0;
  std::string items;
  for (std::string_view reply : replies) {
    wire::Element header;
    wire::take_element(reply, header);
    count += header.number;
    items += reply;
  }
  return fmt::format("*{}\r\n{}", count, items);
}

std::string agreed(Replies replies) {
  return std::string(first_error(replies).value_or(replies[0]));
}

/// A script runs on one shard, and the others have nothing to kill.
std::string of_the_busy_one(Replies replies) {
  const auto busy = std::find_if(replies.begin(), replies.end(), [](std::string_view reply) {
    return !reply.starts_with("-NOTBUSY");
  });
  return std::string(busy == replies.end() ? replies[0] : *busy);
}

std::string any_key(Replies replies) {
  Views keys;
  std::copy_if(
      replies.begin(), replies.end(), std::back_inserter(keys),
      [](std::string_view reply) { return !is_nil_reply(reply) && !is_error_reply(reply); });
  return keys.empty() ? agreed(replies) : std::string(keys[random_below(keys.size())]);
}

}  // namespace

std::optional<std::string_view> first_error(Replies replies) {
  const auto error = std::find_if(replies.begin(), replies.end(), is_error_reply);
  return error == replies.end() ? std::nullopt : std::optional(*error);
}

std::string least(Replies replies) {
  return fold_numbers(replies, [](int64_t one, int64_t other) { return std::min(one, other); });
}

Merger merge_of(const wire::Command& command) {
  switch (command.id) {
    case command_id("del"):
    case command_id("unlink"):
    case command_id("exists"):
    case command_id("touch"):
    case command_id("dbsize"):
    case command_id("pubsub|shardnumsub"): return sum;
    case command_id("keys"):
    case command_id("pubsub|shardchannels"): return joined;
    case command_id("script|exists"): return least;
    case command_id("script|kill"):
    case command_id("function|kill"): return of_the_busy_one;
    case command_id("randomkey"): return any_key;
    case command_id("info"): return merge_info;
    default: return agreed;
  }
}

}  // namespace seawall::proxy::remote
