#include "proxy/guard/guard.h"

#include <algorithm>

#include "proxy/guard/held_read.h"
#include "proxy/guard/replies.h"

namespace seawall::proxy {

Guard::Guard(const Config& config, const Origins& origins, Cache& cache,
             std::span<Executor* const> loops, Executor& worker)
    : index_(config.rules), cache_(cache), hot_keys_(loops.size()) {
  for (const RuleConfig& rule : config.rules) {
    RuleContext context{.cache = cache,
                        .home = *loops[rules_.size() % loops.size()],
                        .worker = worker,
                        .threads = loops.size(),
                        .followed_keys = followed_keys_,
                        .due_keys = due_keys_,
                        .nils = nils_,
                        .hot_keys = hot_keys_,
                        .index = index_,
                        .position = rules_.size()};
    for (const OriginOptions& origin : config.origins) {
      if (origin.name != rule.origin) continue;
      context.origin = origins.at(origin.name).get();
      context.max_queries = origin.max_queries;
    }
    rules_.push_back(rule.is_on() ? std::make_unique<Rule>(rule, context) : nullptr);
  }
}

void Guard::start() {
  for (const auto& rule : rules_) {
    if (rule) rule->start();
  }
}

void Guard::stop() {
  for (const auto& rule : rules_) {
    if (rule) rule->stop();
  }
}

bool Guard::is_ready() const {
  return std::all_of(rules_.begin(), rules_.end(),
                     [](const auto& rule) { return !rule || rule->is_ready(); });
}

/// The two floods, of absent ids and of misses that nobody fills, end here: no rule's lock, no
/// allocation.
void Guard::review(Caller& caller, const Read& read, std::span<const Found> found,
                   ReplySlot& slot) {
  const auto keys = read.keys();
  for (size_t at = 0; at < keys.size(); ++at) {
    // Only under a rule is a miss known to be safe.
    if (!found[at].unreachable || rule_for(read.db, keys[at])) continue;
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
    if (!settled) continue;
    const Verdict verdict = rule->screen(keys[at]);
    if (verdict == Verdict::absent && read.kind != ReadKind::mget) {
      rule->counters().add(caller.thread(), Counter::rejections);
      if (const auto reply = rule->absent_reply(read)) slot.replace(*reply);
      return;
    }
    settled = verdict == Verdict::pass && rule->waves_misses_through() && !found[at].unreachable;
  }
  if (!settled) return hold(caller, read, found, slot);
  for (size_t at = 0; at < keys.size(); ++at) {
    Rule* const rule = found[at].missing ? rule_for(read.db, keys[at]) : nullptr;
    if (!rule) continue;
    rule->counters().add(caller.thread(), Counter::nils);
    rule->note_nil(keys[at], read, caller, {});
  }
}

void Guard::hold(Caller& caller, const Read& read, std::span<const Found> found, ReplySlot& slot) {
  std::vector<Rule*> rules;
  rules.reserve(found.size());
  for (const std::string_view key : read.keys()) rules.push_back(rule_for(read.db, key));
  std::make_shared<HeldRead>(cache_, caller, read, found, rules)->start(slot);
}

std::optional<TtlArgument> Guard::jitter(int db, TtlCommand command,
                                         std::span<const std::string_view> words) const {
  Rule* const rule = rule_for(db, words[1]);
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
  for (const auto& rule : rules_) {
    if (rule && db.value_or(rule->config().db) == rule->config().db) rule->on_flush();
  }
}

}  // namespace seawall::proxy
