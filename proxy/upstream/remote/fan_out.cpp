#include "proxy/upstream/remote/fan_out.h"

#include <algorithm>
#include <charconv>

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/merge.h"
#include "wire/commands/keys.h"
#include "wire/commands/table.h"

namespace seawall::proxy::remote {
namespace {

using wire::command_id;

/// The low bits of a SCAN cursor name the shard, and the rest are that shard's own cursor.
constexpr unsigned shard_bits = 10;

/// Collects the replies of its parts.
class Gathering final : public Job {
 public:
  using Merge = std::function<std::string(Replies)>;

  Gathering(size_t parts, Merge merge, Done done)
      : places_(parts), left_(parts), merge_(std::move(merge)), done_(std::move(done)) {}

  void take(size_t part, std::string_view reply, bool /*key_exists*/) override {
    places_[part] = {bytes_.size(), reply.size()};
    bytes_.append(reply);
    if (--left_ > 0) return;
    Views replies;
    replies.reserve(places_.size());
    for (const auto& [start, size] : places_) replies.push_back(bytes_.view().substr(start, size));
    done_(merge_(replies));
  }

 private:
  wire::Buffer bytes_;
  std::vector<std::pair<size_t, size_t>> places_;
  size_t left_;
  Merge merge_;
  Done done_;
};

void launch_part(Pipeline& pipeline, Call& call, std::shared_ptr<Job> job, size_t part,
                 Args words = {}) {
  call.job = std::move(job);
  call.ticket = part;
  pipeline.launch(call, words);
}

/// `part_of_key` says which part has each key's value.
std::string interleave(Replies parts, const std::vector<uint32_t>& part_of_key) {
  if (const auto error = first_error(parts)) return std::string(*error);
  Views rests;
  rests.reserve(parts.size());
  for (const std::string_view part : parts) rests.push_back(part.substr(part.find('\n') + 1));
  std::string reply = fmt::format("*{}\r\n", part_of_key.size());
  for (const uint32_t part : part_of_key) reply += wire::take_reply(rests[part]);
  return reply;
}

void scan(Pipeline& pipeline, const Request& request, Errand errand, Done done) {
  const auto& shards = pipeline.lane().topology().shards;
  const std::string_view given = request.args[1];
  uint64_t cursor = 0;
  const bool valid = std::from_chars(given.begin(), given.end(), cursor).ptr == given.end();
  const size_t shard = std::min<size_t>(cursor % (1 << shard_bits), shards.size() - 1);
  const std::string own_cursor = std::to_string(cursor >> shard_bits);
  Views words(request.args.begin(), request.args.end());
  if (valid) words[1] = own_cursor;

  Call& call = pipeline.add({.command = request.command, .args = words}, errand);
  call.slot = shards[shard].first_slot;
  call.job = job_of([shard, count = shards.size(), done = std::move(done)](std::string_view reply) {
    if (is_error_reply(reply)) return done(reply);
    wire::Element element;
    wire::take_element(reply, element);
    wire::take_element(reply, element);
    uint64_t next = 0;
    std::from_chars(element.text.begin(), element.text.end(), next);
    next = next == 0 ? (shard + 1) % count : next << shard_bits | shard;
    done("*2\r\n" + value_reply(std::to_string(next)) + std::string(reply));
  });
  pipeline.launch(call);
}

/// A key of the gateway's own, in the same shard as `slot`.
std::string key_beside(const Lane& lane, uint16_t slot) {
  for (uint64_t number = 0;; ++number) {
    std::string key = fmt::format("__seawall__:wait:{}", number);
    if (!lane.shared().cluster || lane.primary(wire::slot_of(key)) == lane.primary(slot))
      return key;
  }
}

}  // namespace

bool crosses_slots(const Request& request) {
  std::optional<uint16_t> first;
  bool crosses = false;
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t /*use*/) {
    if (crosses) return;
    const uint16_t slot = wire::slot_of(request.args[index]);
    crosses = std::exchange(first, slot).value_or(slot) != slot;
  });
  return crosses;
}

void split_by_slot(Pipeline& pipeline, const Request& request, Errand errand, Done done) {
  const size_t step = static_cast<uint8_t>(request.command->keys[0].step);
  const Args operands = request.args.subspan(1);
  std::vector<std::pair<uint16_t, uint32_t>> keys;
  keys.reserve(operands.size() / step);
  for (size_t at = 0; at < operands.size(); at += step) {
    keys.emplace_back(wire::slot_of(operands[at]), keys.size());
  }
  std::sort(keys.begin(), keys.end());
  std::vector<uint32_t> part_of_key(keys.size());
  uint32_t last_part = 0;
  for (size_t at = 1; at < keys.size(); ++at) {
    part_of_key[keys[at].second] = last_part += keys[at].first != keys[at - 1].first;
  }

  Gathering::Merge merge = merge_of(*request.command);
  if (request.command->id == command_id("mget")) {
    merge = [order = std::move(part_of_key)](Replies parts) { return interleave(parts, order); };
  }
  const auto job = std::make_shared<Gathering>(last_part + 1, std::move(merge), std::move(done));
  Views words;
  for (size_t at = 0, part = 0; at < keys.size(); ++part) {
    words.assign(1, request.args[0]);
    for (const uint16_t slot = keys[at].first; at < keys.size() && keys[at].first == slot; ++at) {
      const Args operand = operands.subspan(keys[at].second * step, step);
      words.insert(words.end(), operand.begin(), operand.end());
    }
    launch_part(pipeline, pipeline.add({.command = request.command, .args = words}, errand), job,
                part, words);
  }
}

void ask_every_shard(Pipeline& pipeline, const Request& request, Errand errand, Done done) {
  if (request.command->id == command_id("scan")) {
    return scan(pipeline, request, errand, std::move(done));
  }
  const auto& shards = pipeline.lane().topology().shards;
  const auto job =
      std::make_shared<Gathering>(shards.size(), merge_of(*request.command), std::move(done));
  for (size_t part = 0; part < shards.size(); ++part) {
    Call& call = pipeline.add(request, errand.with(trait::wide));
    call.slot = shards[part].first_slot;
    launch_part(pipeline, call, job, part);
  }
}

// A node waits for the writes of the connection that asks, and the client's went over another. So
// this one first makes a write that leaves nothing behind.
void wait_on_every_shard(Pipeline& pipeline, const Request& request, Errand errand, Millis blocks,
                         Done done) {
  const auto& shards = pipeline.lane().topology().shards;
  const auto job = std::make_shared<Gathering>(shards.size(), least, std::move(done));
  for (size_t part = 0; part < shards.size(); ++part) {
    const std::string key = key_beside(pipeline.lane(), shards[part].first_slot);
    const Views commands[] = {{"MULTI"},
                              {"SET", key, ""},
                              {"DEL", key},
                              {"EXEC"},
                              Views(request.args.begin(), request.args.end())};
    wire::Buffer bytes;
    for (const Views& words : commands) wire::Reply(bytes, Protocol::resp2).bulks(words);
    Call& call = pipeline.add_sequence(
        bytes.view(), std::size(commands),
        errand.with(trait::wide | trait::once | trait::needs_preambles), shards[part].first_slot);
    call.rest().blocks = blocks;
    launch_part(pipeline, call, job, part);
  }
}

}  // namespace seawall::proxy::remote
