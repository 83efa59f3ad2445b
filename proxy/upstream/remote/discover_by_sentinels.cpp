#include <algorithm>

#include "proxy/upstream/remote/discovery.h"
#include "wire/log.h"
#include "wire/numbers.h"

namespace seawall::proxy::remote {
namespace {

using namespace std::chrono_literals;
using wire::Value;

/// A silent sentinel's last word counts for this long, so that a stale one cannot undo it.
constexpr auto word_lasts = 30s;
constexpr auto between_censuses = 5s;
constexpr auto between_polls = 250ms;

std::string_view field(const Value& pairs, std::string_view name) {
  for (size_t at = 0; at + 1 < pairs.items.size(); at += 2) {
    if (pairs.items[at].text == name) return pairs.items[at + 1].text;
  }
  return {};
}

Address address_of(std::string_view host, std::string_view port) {
  return {std::string(host), static_cast<uint16_t>(wire::parse_integer(port).value_or(0))};
}

/// Asks every sentinel, also those that the configured ones name, and believes the one with the
/// highest configuration epoch. An announcement only makes it ask at once.
class Sentinels final : public Discovery {
 public:
  Sentinels(Shared& shared, Probes& probes, wire::EventLoop& loop)
      : shared_(shared), config_(shared.config), probes_(probes), loop_(loop) {
    for (const Address& address : config_.nodes) meet(address);
  }

  void poll(bool urgent) override {
    const auto now = loop_.now();
    if (!urgent && now < next_poll_) return;
    next_poll_ = now + between_polls;
    std::erase_if(sentinels_, [&](const auto& entry) {
      return now > entry.second.heard + word_lasts &&
             std::count(config_.nodes.begin(), config_.nodes.end(), entry.first) == 0;
    });
    for (auto& entry : sentinels_) ask(entry.first, entry.second);
  }

  Layout layout() override {
    const Sentinel* best = nullptr;
    const auto rank = [this](const Sentinel& one) {
      return std::pair(one.epoch, one.primary == primary_);
    };
    for (const auto& entry : sentinels_) {
      const Sentinel& sentinel = entry.second;
      if (!sentinel.primary || loop_.now() > sentinel.heard + word_lasts) continue;
      if (!best || rank(sentinel) > rank(*best)) best = &sentinel;
    }
    if (best) primary_ = best->primary;
    return primary_ ? one_shard(*primary_, probes_) : Layout();
  }

 private:
  struct Sentinel {
    std::optional<wire::Peer> peer;
    bool wants_login = false;
    std::optional<Address> primary;
    int64_t epoch = 0;
    wire::Clock::time_point heard;
    wire::Clock::time_point next_census;
    std::string trouble;
  };

  void meet(const Address& address) {
    const auto [entry, added] = sentinels_.try_emplace(address);
    if (added) entry->second.heard = loop_.now();
  }

  /// Sentinels often have no password where their primary has one, and then refuse any login.
  void connect(const Address& address, Sentinel& sentinel) {
    wire::Destination to{.host = address.host,
                         .port = address.port,
                         .protocol = Protocol::resp3,
                         .tls = shared_.tls};
    if (!config_.sentinel_password.empty()) {
      to.username = config_.sentinel_username;
      to.password = config_.sentinel_password;
    } else if (sentinel.wants_login) {
      to = shared_.destination(address, Protocol::resp3);
    }
    sentinel.peer.emplace(loop_, to, config_.timeout);
    sentinel.peer->on_message = [this](const Value& /*push*/) { shared_.topology_in_doubt = true; };
  }

  void ask(const Address& address, Sentinel& sentinel) {
    if (sentinel.peer && sentinel.peer->unanswered() > 0) return;
    if (!sentinel.peer || !sentinel.peer->connected()) {
      connect(address, sentinel);
      sentinel.peer->tell({"SUBSCRIBE", "+switch-master"});
    }
    // Its own record names a promoted replica later than the second question does.
    sentinel.peer->ask({"SENTINEL", "MASTER", config_.master},
                       [this, &address, &sentinel](const Result<Value>& record) {
                         if (usable(address, sentinel, record)) ask_address(sentinel, *record);
                       });
  }

  void ask_address(Sentinel& sentinel, const Value& record) {
    const int64_t epoch = wire::parse_integer(field(record, "config-epoch")).value_or(0);
    sentinel.peer->ask({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", config_.master},
                       [this, &sentinel, epoch](const Result<Value>& named) {
                         if (!named.ok() || named->items.size() != 2) return;
                         sentinel.primary = address_of(named->items[0].text, named->items[1].text);
                         sentinel.epoch = epoch;
                         sentinel.heard = loop_.now();
                       });
    if (loop_.now() < sentinel.next_census) return;
    sentinel.next_census = loop_.now() + between_censuses;
    sentinel.peer->ask({"SENTINEL", "SENTINELS", config_.master}, [this](const Result<Value>& all) {
      if (!all.ok()) return;
      for (const Value& other : all->items) {
        if (field(other, "flags") != "sentinel") continue;
        meet(address_of(field(other, "ip"), field(other, "port")));
      }
    });
  }

  bool usable(const Address& address, Sentinel& sentinel, const Result<Value>& reply) const {
    const std::string trouble = !reply.ok()         ? reply.message()
                                : reply->is_error() ? reply->text
                                                    : "";
    const bool try_login = trouble.starts_with("NOAUTH") && !config_.password.empty();
    sentinel.wants_login |= try_login;
    if (!trouble.empty() && trouble != sentinel.trouble && !try_login) {
      log::warning("Sentinel {}, asked for {}: {}", address.text(), config_.master, trouble);
    }
    sentinel.trouble = trouble;
    return trouble.empty();
  }

  Shared& shared_;
  const BackendConfig& config_;
  Probes& probes_;
  wire::EventLoop& loop_;
  std::map<Address, Sentinel> sentinels_;
  std::optional<Address> primary_;
  wire::Clock::time_point next_poll_;
};

}  // namespace

std::unique_ptr<Discovery> discover_by_sentinels(Shared& shared, Probes& probes,
                                                 wire::EventLoop& loop) {
  return std::make_unique<Sentinels>(shared, probes, loop);
}

}  // namespace seawall::proxy::remote
