#include "proxy/gateway.h"

#include <future>

#include "proxy/origin/ids_file.h"
#include "proxy/origin/warm_file.h"
#include "proxy/upstream/embedded.h"
#include "proxy/upstream/remote.h"
#include "wire/log.h"
#include "wire/version.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

/// A short warming is worth waiting for. Through a long one, a cold cache is better than none.
constexpr Duration listen_within = 1s;
constexpr Duration ready_within = 30s;
constexpr Duration readiness_poll = 5ms;

Status check_files(const RuleConfig& rule) {
  const auto any = [](const auto& /*row*/) { return true; };
  if (rule.filter && !rule.filter->file.empty()) TRY(read_ids_file(rule.filter->file, any));
  if (rule.warm && !rule.warm->ids_file.empty()) TRY(read_ids_file(rule.warm->ids_file, any));
  if (rule.warm && !rule.warm->file.empty()) TRY(read_warm_file(rule.warm->file, any));
  return {};
}

}  // namespace

Status Gateway::check(const Config& config) {
  if (!config.backend.is_remote()) TRY(check_embedded(config));
  for (const RuleConfig& rule : config.rules) {
    if (const Status files = check_files(rule); !files.ok()) {
      return fail("{}: rule: {}", rule.place, files.message());
    }
  }
  return {};
}

Result<std::unique_ptr<Gateway>> Gateway::start(Config config) {
  auto gateway = std::make_unique<Gateway>(std::move(config));
  TRY(gateway->assemble());
  TRY(gateway->start_admin());
  TRY(gateway->listen());
  return gateway;
}

Gateway::Gateway(Config config)
    : config_(std::move(config)), server_(config_.threads), worker_loop_(server_.threads()) {
  for (size_t thread = 0; thread < server_.threads(); ++thread) {
    executors_.push_back(std::make_unique<LoopExecutor>(server_.loop(thread)));
    loops_.push_back(executors_.back().get());
  }
}

void Gateway::stop() {
  admin_.reset();
  feeds_.clear();
  if (guard_) guard_->stop();
  worker_loop_.stop();
  if (worker_thread_.joinable()) worker_thread_.join();
  server_.stop();
  for (auto& origin : origins_) origin.second.reset();
}

Status Gateway::assemble() {
  const auto info = [this] { return commands_->info(); };
  upstream_ = config_.backend.is_remote() ? open_remote(server_, config_, info)
                                          : TRY(open_embedded(server_, config_, info));
  for (const OriginOptions& origin : config_.origins) {
    origins_[origin.name] = TRY(open_origin(origin));
  }
  guard_ = std::make_unique<Guard>(config_, origins_, *upstream_, loops_, worker_);
  commands_ = std::make_unique<SeawallCommands>(config_, origins_, *guard_);
  service_ = std::make_unique<GuardedService>(*upstream_, *guard_, *commands_, loops_);
  return {};
}

Status Gateway::open_feeds() {
  for (const auto& rule : guard_->rules()) {
    if (!rule || !rule->config().feed) continue;
    for (const OriginOptions& origin : config_.origins) {
      if (origin.name != rule->config().origin) continue;
      feeds_.push_back(TRY(open_feed(origin, *rule->config().feed, *rule->feed_listener())));
    }
  }
  return {};
}

Status Gateway::start_admin() {
  if (!config_.admin) return {};
  auto admin = AdminServer::start(*config_.admin, [this] { return ready_.load(); });
  if (admin.ok()) {
    admin_ = admin.take();
  } else if (config_.admin_required) {
    return admin.take_error();
  } else {
    log::warning("Running without the admin listener: {}", admin.message());
  }
  return {};
}

Status Gateway::listen() {
  const Time began = worker_.now();
  server_.start(*service_);
  worker_thread_ = std::thread([this] { worker_loop_.run(); });
  guard_->start();
  TRY(open_feeds());
  while (!guard_->is_ready() && worker_.now() < began + listen_within) {
    std::this_thread::sleep_for(readiness_poll);
  }

  std::promise<Status> listening;
  server_.loop(0).post(
      [&] { listening.set_value(server_.listen(config_.listen[0].host, config_.listen[0].port)); });
  TRY(listening.get_future().get());
  log::info("Seawall {} listens on {} (threads: {}, rules: {})", wire::seawall_version(),
            config_.listen[0].text(), server_.threads(), config_.rules.size());
  await_readiness(began + ready_within);
  return {};
}

void Gateway::await_readiness(Time give_up) {
  const bool prepared = guard_->is_ready();
  if (!prepared && worker_.now() < give_up) {
    loops_[0]->post_at(worker_.now() + readiness_poll,
                       [this, give_up] { await_readiness(give_up); });
    return;
  }
  ready_ = true;
  log::info("Ready{}", prepared ? "" : "; warming and filter builds go on in the background");
}

}  // namespace seawall::proxy
