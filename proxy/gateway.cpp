#include "proxy/gateway.h"

#include <future>

#include "proxy/credentials.h"
#include "proxy/drain.h"
#include "proxy/origin/ids_file.h"
#include "proxy/origin/warm_file.h"
#include "proxy/upstream/embedded.h"
#include "proxy/upstream/remote.h"
#include "wire/process.h"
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

Status open_listeners(wire::Server& server, const Config& config) {
  for (const Address& address : config.listen) {
    TRY(address.is_unix() ? server.listen_unix(address.path(), config.socket_mode)
                          : server.listen(address.host, address.port, config.tls.has_value()));
  }
  return {};
}

}  // namespace

Status Gateway::check(const Config& config) {
  if (!config.backend.is_remote()) TRY(check_embedded(config));
  TRY(Credentials::read(config));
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
  TRY(gateway->serve());
  return gateway;
}

Gateway::Gateway(Config config)
    : started_(std::move(config)), server_(started_.threads), worker_loop_(server_.threads()) {
  for (size_t thread = 0; thread < server_.threads(); ++thread) {
    executors_.push_back(std::make_unique<LoopExecutor>(server_.loop(thread)));
    loops_.push_back(executors_.back().get());
  }
}

Status Gateway::assemble() {
  const auto info = [this] { return commands_.info(); };
  upstream_ = started_.backend.is_remote() ? open_remote(server_, started_, info)
                                           : TRY(open_embedded(server_, started_, info));
  const Credentials credentials =
      TRY(Credentials::read(started_, server_.users().new_users_have_all_channels));
  credentials.apply(server_, started_, Config());
  Origins origins = TRY(open_origins(started_, Setup()));
  guard_ = std::make_unique<Guard>(started_, origins, *upstream_, loops_, worker_);
  service_ = std::make_unique<GuardedService>(*upstream_, *guard_, commands_, loops_);
  put_in_force(std::make_shared<const Setup>(Setup{started_, std::move(origins)}));
  return {};
}

Status Gateway::start_admin() {
  if (!started_.admin) return {};
  auto admin = AdminServer::start(*started_.admin, *this, server_.users());
  if (admin.ok()) {
    admin_ = admin.take();
    log::info("The page and /metrics are at http://{}/", started_.admin->text());
  } else if (started_.admin_required) {
    return admin.take_error();
  } else {
    log::warning("Running without the admin listener: {}", admin.message());
  }
  return {};
}

Status Gateway::serve() {
  const std::lock_guard lock(changing_);
  const Time began = worker_.now();
  server_.start(*service_);
  worker_thread_ = std::thread([this] { worker_loop_.run(); });
  start_rules(guard_->rules());
  while (!(guard_->is_ready() && upstream_->health().is_available()) &&
         worker_.now() < began + listen_within) {
    std::this_thread::sleep_for(readiness_poll);
  }
  TRY(listen());
  await_readiness(began + ready_within);
  return {};
}

Status Gateway::listen() {
  std::promise<Status> listening;
  server_.loop(0).post([&] { listening.set_value(open_listeners(server_, started_)); });
  TRY(listening.get_future().get());
  std::string addresses;
  for (const Address& address : started_.listen) {
    addresses += fmt::format("{}{}{}", addresses.empty() ? "" : ", ", address.text(),
                             started_.tls && !address.is_unix() ? " with TLS" : "");
  }
  log::info("Seawall {} listens on {} (threads: {}, rules: {})", wire::seawall_version(), addresses,
            server_.threads(), setup()->config.rules.size());
  return {};
}

void Gateway::await_readiness(Time give_up) {
  const bool prepared = guard_->is_ready();
  if (!prepared && worker_.now() < give_up) {
    loops_[0]->post_at(worker_.now() + readiness_poll,
                       [this, give_up] { await_readiness(give_up); });
    return;
  }
  warmed_ = true;
  log::info("Ready{}", prepared ? "" : "; warming and filter builds go on in the background");
}

std::shared_ptr<const Setup> Gateway::setup() const {
  const std::lock_guard lock(current_);
  return setup_;
}

Readiness Gateway::readiness() const {
  if (draining_) return Readiness::draining;
  if (!upstream_->health().is_available()) return Readiness::no_backend;
  return warmed_ ? Readiness::ready : Readiness::warming;
}

Vitals Gateway::vitals() const {
  Vitals vitals{worker_.now() - began_, server_.connected(), wire::resident_bytes(),
                upstream_->health()};
  const std::lock_guard lock(current_);
  vitals.reloads = reloads_;
  if (limiter_) vitals.delayed = limiter_->delayed();
  return vitals;
}

bool Gateway::drain() {
  draining_ = true;
  const std::lock_guard lock(changing_);
  // SHUTDOWN does as it does on a node, and its client must stay to hear if it fails.
  const bool gently = !wire::take_shutdown_request();
  if (gently) {
    const Millis limit = setup()->config.drain_timeout;
    server_.stop_listeners(true);
    log::info("Draining, for {} at most (clients: {})", format_duration(limit),
              server_.connected());
    if (const size_t left = drain_clients(server_, limit); left > 0) {
      log::warning("The time is up (clients not answered in full: {})", left);
    }
  }
  if (upstream_->shut_down()) return true;
  log::error("The gateway goes on, since it would lose data; SHUTDOWN NOSAVE ends it");
  if (const Status status = gently ? listen() : Status(); !status.ok()) {
    log::error("{}", status.message());
  }
  draining_ = false;
  return false;
}

void Gateway::stop() {
  draining_ = true;
  admin_.reset();
  std::unique_lock lock(changing_);
  feeds_.clear();
  if (guard_) guard_->stop();
  lock.unlock();
  worker_loop_.stop();
  if (worker_thread_.joinable()) worker_thread_.join();
  server_.stop();
  retired_origins_.clear();
  setup_.reset();
}

}  // namespace seawall::proxy
