#include <fmt/format.h>

#include "proxy/config/fixed_settings.h"
#include "proxy/credentials.h"
#include "proxy/gateway.h"
#include "proxy/origin/sql_origin.h"
#include "proxy/pause.h"
#include "wire/log_format.h"
#include "wire/text.h"

/// How a Gateway takes on a configuration. All that can fail comes first, and changes nothing.
namespace seawall::proxy {
namespace {

constexpr Duration between_tidyings = std::chrono::seconds(1);

}  // namespace

void Gateway::reload(std::function<void(Result<std::vector<std::string>>)> done) {
  worker_.post([this, done = std::move(done)] {
    Result<std::vector<std::string>> outcome = reload_now();
    std::unique_lock lock(current_);
    ++(outcome.ok() ? reloads_.done : reloads_.refused);
    reloads_.last_was_refused = !outcome.ok();
    if (outcome.ok()) reloads_.need_restart = *outcome;
    lock.unlock();
    if (!outcome.ok()) {
      for (const std::string_view mistake : wire::split(outcome.message(), "\n")) {
        log::error("Not reloaded, so the old configuration stays in force: {}", mistake);
      }
    } else if (!outcome->empty()) {
      log::warning("These changes need a restart: {}", fmt::join(*outcome, ", "));
    }
    done(std::move(outcome));
  });
}

Result<std::vector<std::string>> Gateway::reload_now() {
  if (started_.file.empty()) return Error("the gateway was started without a file");
  std::unique_lock lock(changing_, std::defer_lock);
  if (!draining_) lock.lock();
  if (draining_ || !lock) return Error("the gateway is shutting down");

  const std::shared_ptr<const Setup> previous = setup();
  Config config = TRY(load_config(started_.file));
  TRY(check(config));
  std::vector<std::string> need_restart = keep_fixed_settings(started_, config);
  if (config.admin && !config.admin->is_local() && !config.has_login()) {
    return Error("the admin listener is still off loopback, so gateway.password is required");
  }
  const Credentials credentials =
      TRY(Credentials::read(config, server_.users().new_users_have_all_channels));
  Origins origins = TRY(open_origins(config, *previous));
  const auto next = std::make_shared<const Setup>(Setup{std::move(config), std::move(origins)});
  Guard::Succession rules = guard_->plan(next->config, next->origins);

  for (const auto& rule : rules.outgoing) {
    feeds_.erase(rule.get());
    rule->stop();
  }
  while_paused(loops_, [&] {
    credentials.apply(server_, next->config, previous->config);
    guard_->adopt(rules);
    put_in_force(next);
  });
  start_rules(rules.incoming);
  service_->end_needless_waits(server_);

  for (const auto& [name, origin] : previous->origins) {
    const auto kept = next->origins.find(name);
    if (kept != next->origins.end() && kept->second == origin) continue;
    close_idle_connections(*origin);
    retired_origins_.push_back(origin);
  }
  if (!std::exchange(will_free_retired_, true)) worker_.post([this] { free_retired(); });
  log::info("Reloaded {} (rules: {}; started: {}, ended: {})", started_.file.string(),
            next->config.rules.size(), rules.incoming.size(), rules.outgoing.size());
  return need_restart;
}

/// An origin whose settings are the same keeps its connections.
Result<Origins> Gateway::open_origins(const Config& config, const Setup& previous) {
  const std::vector<OriginOptions>& old = previous.config.origins;
  Origins origins;
  for (const OriginOptions& options : config.origins) {
    if (std::find(old.begin(), old.end(), options) != old.end()) {
      origins[options.name] = previous.origins.at(options.name);
    } else {
      origins[options.name] = TRY(open_origin(options));
    }
  }
  return origins;
}

/// Before the server starts, or while its loops are paused.
void Gateway::put_in_force(std::shared_ptr<const Setup> next) {
  const std::lock_guard lock(current_);
  const Config& config = next->config;
  log::set_format(config.log.json ? log::Format::json : log::Format::text);
  if (config.log.level != setup_->config.log.level) {
    log::set_level(config.log.level.value_or(log::Level::info));
  }
  if (config.rate_limits != setup_->config.rate_limits) {
    limiter_ = RateLimiter::of(config.rate_limits);
    service_->limit_rates(limiter_);
  }
  upstream_->follow_rules(config.rules);
  if (!config.rules.empty()) upstream_->observe(*service_);
  setup_ = std::move(next);
}

void Gateway::start_rules(const Guard::Rules& rules) {
  const std::shared_ptr<const Setup> current = setup();
  for (const auto& rule : rules) {
    if (!rule) continue;
    rule->start();
    const RuleConfig& config = rule->config();
    if (!config.feed || !config.is_on()) continue;
    for (const OriginOptions& origin : current->config.origins) {
      if (origin.name != config.origin) continue;
      // Reading the file has checked all that could make this fail.
      feeds_[rule.get()] = open_feed(origin, *config.feed, *rule->feed_listener()).take();
    }
  }
}

void Gateway::free_retired() {
  if (const std::unique_lock lock(changing_, std::try_to_lock); lock) {
    const bool rules_left = guard_->free_retired();
    std::erase_if(retired_origins_, [this](const auto& origin) {
      return origin.use_count() == 1 && !guard_->has_retired_rule_on(*origin);
    });
    will_free_retired_ = rules_left || !retired_origins_.empty();
    if (!will_free_retired_) return log::debug("All retired rules and origins are freed");
  }
  worker_.post_at(worker_.now() + between_tidyings, [this] { free_retired(); });
}

}  // namespace seawall::proxy
