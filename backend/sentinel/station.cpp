#include "backend/sentinel/station.h"

#include "backend/config/config_file.h"
#include "wire/files.h"
#include "wire/log.h"
#include "wire/net/peer.h"
#include "wire/random.h"
#include "wire/session/server.h"

namespace seawall::backend::sentinel {
namespace {

using namespace std::chrono_literals;

constexpr int simulated_crash_code = 99;

class PeerLink final : public Link {
 public:
  /// The sentinel decides itself when a server has been silent for too long.
  PeerLink(wire::EventLoop& loop, wire::Destination destination, std::string ip)
      : peer_(loop, std::move(destination), 24h), ip_(std::move(ip)) {
    peer_.on_lost = [this] { std::exchange(on_lost, nullptr)(); };
    peer_.on_message = [this](const wire::Value& message) {
      if (const Answer call = on_message) call(message);
    };
  }

  void ask(wire::Args words, Answer answer) override {
    peer_.ask(words, [answer = std::move(answer)](const Result<wire::Value>& reply) {
      if (reply.ok()) answer(*reply);
    });
  }
  size_t unanswered() const override { return peer_.unanswered(); }
  std::string local_ip() override { return source_ip_towards(ip_); }

 private:
  wire::Peer peer_;
  std::string ip_;
};

}  // namespace

Station::Station(wire::Server& its_server, Config its_config)
    : server(its_server),
      config(std::move(its_config)),
      scripts(server.loop(0), *this, sentinel.timings),
      alarm_(server.loop(0)) {}

Status Station::load(std::vector<GivenDirective> directives) {
  const bool announces_tls = server.tls_port() != 0 && (config.tls_replication || !server.port());
  sentinel.port = announces_tls ? server.tls_port() : server.port();
  sentinel.own_password = config.requirepass;
  TRY(restore(sentinel, std::move(directives)));
  if (sentinel.id.empty()) sentinel.id = random_hex(id_size);
  TRY(write_file(directives_of(sentinel)));
  loaded_ = true;
  log::info("Sentinel ID is {}", sentinel.id);
  for (const auto& [name, group] : sentinel.groups()) {
    group.warn("+monitor", group.primary(), fmt::format(" quorum {}", group.options.quorum));
  }
  server.loop(0).post([this] { sentinel.start(); });
  return {};
}

Millis Station::now() { return wire::Clock::now().time_since_epoch() / 1ms; }

void Station::wake_at(Millis time) {
  alarm_.after(wire::Clock::time_point(time * 1ms) - wire::Clock::now(),
               [this] { sentinel.step(); });
}

Millis Station::random_below(Millis bound) {
  return static_cast<Millis>(seawall::random_below(bound));
}

std::unique_ptr<Link> Station::connect(const Address& address) {
  wire::Destination destination{.host = address.ip, .port = address.port};
  if (config.tls_replication) destination.tls = server.dialing_tls;
  return std::make_unique<PeerLink>(server.loop(0), std::move(destination), address.ip);
}

Status Station::write_file(const std::vector<Words>& directives) {
  if (auto lines = wire::read_lines(config.file); lines.ok()) lines_ = lines.take();
  TRY(wire::replace_file(config.file, with_directives(lines_, directives)));
  if (users_changed) TRY(rewrite_config_file(config, server.users()));
  users_changed = false;
  return {};
}

Status Station::save(const std::vector<Words>& directives) {
  Status status = write_file(directives);
  if (!std::exchange(last_save_failed_, !status.ok()) && !status.ok()) {
    log::error("{}; this sentinel gives no vote until it can", status.message());
  }
  return status;
}

void Station::announce(std::string_view event, std::string_view text) {
  if (!loaded_) return;
  const bool is_trouble = event == "+sdown" || event == "+odown" || event == "+tilt" ||
                          event == "+switch-master" || event.starts_with("-failover") ||
                          event.starts_with("-script") || event.starts_with("-slave");
  const std::string quoted = log::quoted(text, SIZE_MAX);
  log::write(is_trouble ? log::Level::warning : log::Level::info,
             fmt::format("{} {}", event, quoted.substr(1, quoted.size() - 2)));
  pubsub.publish(Topic::channel, event, text);
  if ((crash_after_election && event == "+elected-leader") ||
      (crash_after_promotion && event == "+promoted-slave")) {
    log::error("exiting, as SENTINEL SIMULATE-FAILURE has asked");
    log::stop();
    std::quick_exit(simulated_crash_code);
  }
}

}  // namespace seawall::backend::sentinel
