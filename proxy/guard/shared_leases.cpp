#include "proxy/guard/shared_leases.h"

#include "wire/commands/slot.h"

namespace seawall::proxy {
namespace {

/// The fields mean what they do in NilLedger. `due` is when the lease is overdue.
constexpr std::string_view prelude = R"(
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function get(field) return tonumber(redis.call('HGET', KEYS[2], field)) or 0 end
local function set(...) redis.call('HSET', KEYS[2], ...) end
)";

/// Takes: whether the reader insists, the time until it is overdue, lease_ttl. Gives a Claim.
constexpr std::string_view claim_script = R"(
if ARGV[1] == '0' then
  if redis.call('EXISTS', KEYS[1]) == 1 then return 2 end
  if now < get('due') then return 1 end
end
local lone = get('due') == 0 and now >= get('doubtful')
if lone and now >= get('surplus') then set('nils', 0) end
if not lone or get('nils') == 0 then set('surplus', now + ARGV[3]) end
set('nils', get('nils') + 1, 'due', now + ARGV[2])
redis.call('PEXPIRE', KEYS[2], ARGV[3])
return 0
)";

/// Takes `doubtful_ttl`, and gives a Match.
constexpr std::string_view store_script = R"(
if redis.call('EXISTS', KEYS[2]) == 0 then return 0 end
local doubtful = now < get('doubtful')
set('nils', math.max(get('nils') - 1, 0), 'due', 0, 'stored', now)
if get('nils') == 0 then set('doubtful', 0) end
if not doubtful then return 1 end
local ttl = redis.call('PTTL', KEYS[1])
if ttl == -1 or ttl > tonumber(ARGV[1]) then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return 2
)";

/// Gives 1 if the key exists again, and a fill has only just been struck off.
constexpr std::string_view delete_script = R"(
if get('nils') > 0 then set('doubtful', now + redis.call('PTTL', KEYS[2])) end
if now < get('stored') + 50 then return redis.call('EXISTS', KEYS[1]) end
return 0
)";

Words call(std::string_view script, const std::string& key, const Words& arguments = {}) {
  Words words{"EVAL", fmt::format("{}{}", prelude, script), "2", key, SharedLeases::record_of(key)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

std::string in_milliseconds(Duration time) {
  return std::to_string(std::chrono::ceil<Millis>(time).count());
}

/// For each cluster slot, the least number that hashes to it.
std::vector<uint32_t> slot_tags() {
  std::vector<uint32_t> tags(wire::slot_count);
  for (uint32_t tag = 1, missing = wire::slot_count; missing > 0; ++tag) {
    uint32_t& known = tags[wire::slot_of(std::to_string(tag))];
    if (known != 0) continue;
    known = tag;
    --missing;
  }
  return tags;
}

}  // namespace

std::string SharedLeases::record_of(std::string_view key) {
  static const std::vector<uint32_t> tags = slot_tags();
  return fmt::format("seawall:lease:{{{}}}:{}", tags[wire::slot_of(key)], key);
}

void SharedLeases::claim(std::span<const Wish> wishes, Duration overdue_after,
                         std::function<void(const std::vector<Claim>&)> done) {
  std::vector<Words> commands;
  for (const Wish& wish : wishes) {
    commands.push_back(call(claim_script, wish.key,
                            {wish.insists ? "1" : "0", in_milliseconds(overdue_after),
                             in_milliseconds(config_.lease_ttl)}));
  }
  cache_.run(config_.db, std::move(commands),
             [this, done = std::move(done)](std::span<const wire::Value> replies) {
               std::vector<Claim> claims;
               for (const wire::Value& reply : replies) {
                 claims.push_back(static_cast<Claim>(number_in(reply).value_or(0)));
               }
               done(claims);
             });
}

void SharedLeases::add_store(const std::string& key, std::function<void(Match)> done) {
  cache_.run(config_.db, {call(store_script, key, {in_milliseconds(doubtful_ttl)})},
             [this, done = std::move(done)](std::span<const wire::Value> replies) {
               const auto match = number_in(replies[0]);
               done(match ? static_cast<Match>(*match) : Match::unknown);
             });
}

void SharedLeases::add_delete(const std::string& key, Task on_race) {
  cache_.run(config_.db, {call(delete_script, key)},
             [this, on_race = std::move(on_race)](std::span<const wire::Value> replies) {
               if (number_in(replies[0]) == 1) on_race();
             });
}

std::optional<int64_t> SharedLeases::number_in(const wire::Value& reply) {
  trouble_.note(reply.is_error() ? Status(Error(reply.text)) : Status());
  return reply.is_error() ? std::nullopt : std::optional(reply.integer);
}

}  // namespace seawall::proxy
