#include <algorithm>

#include "proxy/guard/guard.h"

/// Which rules a Guard has, and how a reload changes them.
namespace seawall::proxy {
namespace {

bool says_the_same(RuleConfig one, const RuleConfig& other) {
  one.place = other.place;
  return one == other;
}

}  // namespace

Guard::Guard(const Config& config, const Origins& origins, Cache& cache,
             std::span<Executor* const> loops, Executor& worker)
    : cache_(cache), loops_(loops.begin(), loops.end()), worker_(worker), hot_keys_(loops.size()) {
  book_ = plan(config, origins).book;
}

Guard::Succession Guard::plan(const Config& config, const Origins& origins) {
  Succession next{.book = {.configs = config.rules}, .outgoing = rules()};
  next.book.index = RuleIndex(next.book.configs);
  std::erase(next.outgoing, nullptr);
  for (const RuleConfig& wanted : config.rules) {
    std::shared_ptr<Rule>& rule = next.book.rules.emplace_back();
    if (wanted.mode == Mode::off) continue;
    const auto named = origins.find(wanted.origin);
    Origin* const origin = named == origins.end() ? nullptr : named->second.get();
    const auto old = std::find_if(next.outgoing.begin(), next.outgoing.end(), [&](const auto& one) {
      return one->config().db == wanted.db && one->config().match.text() == wanted.match.text();
    });
    const bool has_forerunner = old != next.outgoing.end();
    if (has_forerunner && (*old)->origin() == origin && says_the_same((*old)->config(), wanted)) {
      rule = *old;
      next.outgoing.erase(old);
      continue;
    }
    // Under its forerunner's serial, a changed rule keeps its hot keys.
    rule = make_rule(wanted, config, origin, has_forerunner ? (*old)->serial() : next_serial_++);
    next.incoming.push_back(rule);
  }
  return next;
}

std::shared_ptr<Rule> Guard::make_rule(const RuleConfig& rule, const Config& config, Origin* origin,
                                       size_t serial) {
  RuleContext context{.cache = cache_,
                      .home = *loops_[serial % loops_.size()],
                      .worker = worker_,
                      .origin = origin,
                      .threads = loops_.size(),
                      .followed_keys = followed_keys_,
                      .due_keys = due_keys_,
                      .nils = nils_,
                      .hot_keys = hot_keys_,
                      .serial = serial};
  context.owns = [this](const Rule& asking, std::string_view key) {
    const std::shared_lock lock(book_mutex_);
    return rule_for(asking.config().db, key) == &asking;
  };
  for (const OriginOptions& options : config.origins) {
    if (options.name == rule.origin) context.max_queries = options.max_queries;
  }
  return std::make_shared<Rule>(rule, std::move(context));
}

void Guard::adopt(Succession& next) {
  Millis nils_last{};
  for (const auto& rule : next.outgoing) {
    nils_last = std::max(nils_last, rule->config().max_wait + rule->config().lease_ttl);
    rule->retire();
    retired_.push_back(rule);
  }
  if (nils_last > Millis::zero()) {
    for (const auto& rule : next.book.rules) {
      if (rule) rule->inherit_nils(nils_last);
    }
  }
  const std::lock_guard lock(book_mutex_);
  std::swap(book_, next.book);
}

bool Guard::free_retired() {
  std::erase_if(retired_,
                [](const auto& rule) { return rule.use_count() == 1 && rule->is_idle(); });
  return !retired_.empty();
}

bool Guard::has_retired_rule_on(const Origin& origin) const {
  return std::any_of(retired_.begin(), retired_.end(),
                     [&](const auto& rule) { return rule->origin() == &origin; });
}

Guard::Rules Guard::rules() const {
  const std::shared_lock lock(book_mutex_);
  return book_.rules;
}

void Guard::start() {
  for (const auto& rule : rules()) {
    if (rule) rule->start();
  }
}

void Guard::stop() {
  for (const auto& rule : rules()) {
    if (rule) rule->stop();
  }
}

bool Guard::is_ready() const {
  const Rules all = rules();
  return std::all_of(all.begin(), all.end(),
                     [](const auto& rule) { return !rule || rule->is_ready(); });
}

/// A key that no rule takes any more may be a session's or a token's, and is not shown.
std::vector<Guard::HotKey> Guard::hot_keys(size_t count) const {
  std::vector<HotKeys::Hot> candidates = hot_keys_.top();
  const std::shared_lock lock(book_mutex_);
  std::map<size_t, const Rule*> by_serial;
  for (const auto& rule : book_.rules) {
    if (rule) by_serial.emplace(rule->serial(), rule.get());
  }
  std::vector<HotKey> hottest;
  for (HotKeys::Hot& hot : candidates) {
    if (hottest.size() == count) break;
    const auto owner = by_serial.find(hot.rule);
    if (owner == by_serial.end()) continue;
    const RuleConfig& config = owner->second->config();
    if (rule_for(config.db, hot.key) != owner->second) continue;
    hottest.push_back({std::move(hot.key), config.db, hot.reads});
  }
  return hottest;
}

}  // namespace seawall::proxy
