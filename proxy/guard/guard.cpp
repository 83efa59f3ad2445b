#include "proxy/guard/guard.h"

#include <algorithm>

#include "proxy/guard/held_read.h"
#include "proxy/guard/replies.h"

namespace seawall::proxy {

namespace {

/// Holding a key costs some 500 bytes and a few microseconds, in which the loop serves nobody else.
constexpr size_t max_held_keys = 250'000;

/// Whether a miss that cannot be held may simply get its nil.
bool lets_overflow_miss(const RuleConfig& rule) {
  return !rule.load && !rule.shared && rule.on_overload == Overload::miss;
}

}  // namespace

/// The two floods, of absent ids and of misses that nobody fills, end here: no rule's lock, no
/// allocation.
void Guard::review(Caller& caller, const Read& read, std::span<const Found> found,
                   ReplySlot& slot) {
  const auto keys = read.keys();
  for (size_t at = 0; at < keys.size(); ++at) {
    // Only under a rule is a miss known to be safe.
    if (!found[at].unreachable || protector_of(read.db, keys[at])) continue;
    return slot.replace(error_reply("ERR the backend is down"));
  }
  bool settled = true;
  for (size_t at = 0; at < keys.size(); ++at) {
    Rule* const rule = rule_for(read.db, keys[at]);
    if (!rule) continue;
    if (!found[at].missing) {
      settled = settled && !rule->may_be_due(keys[at]);
      continue;
    }
    rule->counters().add(caller.thread(), Counter::misses);
    if (!rule->config().is_on()) {
      rule->shadow_miss(keys[at], read, caller.thread());
      continue;
    }
    if (!settled) continue;
    const Rule::Screening screening = rule->screen(keys[at]);
    if (screening.verdict == Verdict::absent && read.kind != ReadKind::mget) {
      rule->count_rejection(screening.cause, read, caller.thread());
      if (const auto reply = rule->absent_reply(read)) slot.replace(*reply);
      return;
    }
    settled = screening.verdict == Verdict::pass && rule->waves_misses_through() &&
              !found[at].unreachable;
  }
  if (!settled && keys.size() <= max_held_keys) return hold(caller, read, found, slot);
  for (size_t at = 0; !settled && at < keys.size(); ++at) {
    Rule* const rule = found[at].missing ? protector_of(read.db, keys[at]) : nullptr;
    if (!rule) continue;
    rule->counters().add(caller.thread(), Counter::overloads);
    if (lets_overflow_miss(rule->config())) continue;
    return slot.replace(error_reply(
        fmt::format("ERR overloaded: a read that misses under this rule may have {} keys at most",
                    max_held_keys)));
  }
  for (size_t at = 0; at < keys.size(); ++at) {
    Rule* const rule = found[at].missing ? protector_of(read.db, keys[at]) : nullptr;
    if (!rule) continue;
    rule->counters().add(caller.thread(), Counter::nils);
    rule->note_nil(keys[at], read, caller, {found[at].unreachable});
  }
}

void Guard::hold(Caller& caller, const Read& read, std::span<const Found> found, ReplySlot& slot) {
  std::vector<Rule*> rules;
  rules.reserve(found.size());
  for (const std::string_view key : read.keys()) rules.push_back(protector_of(read.db, key));
  std::make_shared<HeldRead>(cache_, caller, read, found, rules)->start(slot);
}

std::optional<TtlArgument> Guard::jitter(int db, TtlCommand command,
                                         std::span<const std::string_view> words) const {
  Rule* const rule = protector_of(db, words[1]);
  if (!rule) return std::nullopt;
  const RuleConfig& config = rule->config();
  if (config.jitter == 0 && !config.profile.fills_if_missing) return std::nullopt;
  auto argument = find_ttl(command, words);
  if (!argument || (argument->only_if_missing && !rule->has_open_lease(words[1]))) {
    return std::nullopt;
  }
  argument->ttl = jittered(argument->ttl, config.jitter);
  argument->wins =
      argument->only_if_missing && config.profile.fills_if_missing && rule->awaits_refill(words[1]);
  return argument;
}

void Guard::on_flush(std::optional<int> db) {
  nils_.add_flush(db);
  for (const auto& rule : book_.rules) {
    if (rule && db.value_or(rule->config().db) == rule->config().db) rule->on_flush();
  }
}

}  // namespace seawall::proxy
