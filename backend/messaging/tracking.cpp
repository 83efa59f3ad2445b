#include "backend/messaging/tracking.h"

#include <algorithm>

#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "backend/messaging/interests.h"
#include "backend/messaging/prefixes.h"

namespace seawall::backend {
namespace {

bool is_tracked(const Interest& interest) { return !interest.trackers.empty(); }

/// A long key counts as several, so that tracking-table-max-keys also bounds the memory.
size_t weight_of(std::string_view key) { return 1 + key.size() / 256; }

}  // namespace

const std::shared_ptr<Tracker>& Tracking::start(wire::Client& client) {
  std::shared_ptr<Tracker>& tracker = Session::of(client).tracker;
  if (tracker) return tracker;
  tracker = std::make_shared<Tracker>();
  tracker->client = client.shared_from_this();
  client.activity.tracking = true;
  const std::lock_guard lock(mutex_);
  trackers_.insert(tracker);
  return tracker;
}

void Tracking::follow_prefix(const std::shared_ptr<Tracker>& tracker, std::string_view prefix) {
  tracker->prefixes.emplace(prefix);
  const std::lock_guard lock(mutex_);
  prefixes_[std::string(prefix)].trackers.insert(tracker);
  has_prefixes_ = true;
}

void Tracking::stop(wire::Client& client) {
  const std::shared_ptr<Tracker> tracker = std::move(Session::of(client).tracker);
  if (!tracker) return;
  tracker->active = false;
  client.activity.tracking = false;
  client.activity.redirect = -1;
  const std::lock_guard lock(mutex_);
  trackers_.erase(tracker);
  for (const std::string& prefix : tracker->prefixes) {
    const auto followed = prefixes_.find(prefix);
    followed->second.trackers.erase(tracker);
    if (!followed->second.trackers.empty()) continue;
    std::erase(collected_, &followed->second);
    prefixes_.erase(followed);
  }
  has_prefixes_ = !prefixes_.empty();
}

void Tracking::remember(Interests& interests, const std::shared_ptr<Tracker>& tracker,
                        std::string_view key) {
  interests.edit(key, hash_key(key), [&](Interest& interest) {
    auto& trackers = interest.trackers;
    if (std::find(trackers.begin(), trackers.end(), tracker) != trackers.end()) return;
    if (trackers.empty()) {
      ++keys_;
      weight_ += weight_of(key);
    }
    // Clients come and go while a key stays the same, and must not pile up here.
    items_ -= std::erase_if(trackers, [](const auto& old) { return !old->active; });
    trackers.push_back(tracker);
    ++items_;
  });
}

void Tracking::invalidate(Interests& interests, std::string_view key, const wire::Client* writer) {
  interests.edit(key, hash_key(key), [&](Interest& interest) {
    --keys_;
    weight_ -= weight_of(key);
    items_ -= interest.trackers.size();
    for (const auto& tracker : std::exchange(interest.trackers, {})) {
      if (tracker->no_loop && tracker->client.lock().get() == writer) continue;
      send(*tracker, {&key, 1});
    }
  });
}

void Tracking::invalidate_all(Interests& interests) {
  for (size_t stripe = 0; stripe < Keyspace::stripe_count; ++stripe) {
    for (const std::string& key : interests.keys_in(stripe, is_tracked)) {
      interests.edit(key, hash_key(key), [](Interest& interest) { interest.trackers.clear(); });
    }
  }
  keys_ = items_ = weight_ = 0;
  const std::lock_guard lock(mutex_);
  for (const auto& tracker : trackers_) send(*tracker, {});
}

void Tracking::enforce_limit(Context& ctx) {
  const auto limit = static_cast<size_t>(ctx.config.tracking_table_max_keys);
  Interests& interests = ctx.engine.interests();
  for (size_t weight = weight_; limit > 0 && weight > limit; weight = weight_) {
    const size_t stripe = random_below(Keyspace::stripe_count);
    const size_t share = 1 + (weight - limit) / Keyspace::stripe_count;
    const auto lock = ctx.lock_stripe(stripe);
    for (const std::string& key : interests.keys_in(stripe, is_tracked, share)) {
      invalidate(interests, key, nullptr);
    }
  }
}

void Tracking::collect(std::string_view key, const wire::Client* writer) {
  const uint64_t id = writer ? writer->id() : 0;
  const std::lock_guard lock(mutex_);
  for_each_prefix_of(key, prefixes_, [&](Prefix& prefix) {
    const auto [entry, fresh] = prefix.changed.emplace(key, id);
    if (!fresh && entry->second != id) entry->second = 0;
    if (fresh && prefix.changed.size() == 1) collected_.push_back(&prefix);
    has_collected_ = true;
  });
}

void Tracking::broadcast() {
  const std::lock_guard lock(mutex_);
  has_collected_ = false;
  for (Prefix* prefix : std::exchange(collected_, {})) {
    const auto changed = std::exchange(prefix->changed, {});
    for (const auto& tracker : prefix->trackers) {
      const auto client = tracker->client.lock();
      std::vector<std::string_view> keys;
      for (const auto& [key, writer] : changed) {
        if (!tracker->no_loop || writer != client->id()) keys.emplace_back(key);
      }
      if (!keys.empty()) send(*tracker, keys);
    }
  }
}

void Tracking::send(Tracker& tracker, Args keys) {
  const std::shared_ptr<wire::Client> owner = tracker.client.lock();
  if (!owner || !tracker.active) return;
  const uint64_t redirect = tracker.redirect;
  const auto target = redirect == 0 ? owner : server_.clients().find(redirect);
  wire::Buffer message;
  Reply out(message, (target ? target : owner)->protocol);
  if (!target) {
    tracker.redirect_broken = true;
    if (!out.resp3()) return;
    out.push(2);
    out.bulk("tracking-redir-broken");
    out.integer(redirect);
    return owner->push(message.view());
  }
  // RESP2 has no pushes, so only another client that is subscribed can be told.
  if (!out.resp3() && (redirect == 0 || !target->activity.subscribed())) return;
  out.push(out.resp3() ? 2 : 3);
  if (!out.resp3()) out.bulk("message");
  out.bulk(out.resp3() ? "invalidate" : "__redis__:invalidate");
  keys.empty() ? out.null() : out.bulks(keys);
  target->push(message.view());
}

Tracking::Sizes Tracking::sizes() const {
  const std::lock_guard lock(mutex_);
  return {keys_, items_, prefixes_.size()};
}

void track_reads(Context& ctx, const wire::Request& request) {
  const wire::Command& command = *request.command;
  // A script's keys are tracked only once one of its own commands reads.
  if (command.is(wire::flag::readonly) && !command.is(wire::flag::no_mandatory_keys)) {
    track_keys(ctx, request);
  }
}

void track_keys(Context& ctx, const wire::Request& request) {
  const std::shared_ptr<Tracker>& tracker = Session::of(ctx.client).tracker;
  if (tracker->mode == Tracker::Mode::broadcast) return;
  if ((tracker->mode == Tracker::Mode::opt_in) != tracker->excepted) return;
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t) {
    ctx.engine.tracking().remember(ctx.engine.interests(), tracker, request.args[index]);
  });
}

void end_caching_choice(wire::Client& client, const wire::Command& command) {
  if (client.activity.in_transaction() || command.name.starts_with("client|")) return;
  Session::of(client).tracker->excepted = false;
}

}  // namespace seawall::backend
