#include "backend/cluster/bus.h"

#include <unistd.h>

#include "backend/config/apply.h"
#include "wire/log.h"
#include "wire/net/address.h"

namespace seawall::backend::cluster {
namespace {

/// For a link, unless cluster-link-sendbuf-limit is set; and for what no link has taken yet.
constexpr size_t max_unsent = size_t{1} << 30;
constexpr size_t max_links = 4 * View::max_nodes;

}  // namespace

Bus::~Bus() {
  for (const auto& [id, link] : links_) link->close();
}

Status Bus::listen(const Config& config, uint16_t port) {
  return for_each_bound_host(config, [&](const std::string& host) -> Status {
    const auto accepted = [this](int descriptor, const wire::Endpoints& endpoints) {
      accept(descriptor, endpoints);
    };
    listeners_.push_back(TRY(wire::Listener::on_tcp(
        loop(), host, port, static_cast<int>(config.tcp_backlog), accepted)));
    return {};
  });
}

Status Bus::load_certificates(const Config& config) {
  if (!config.tls_cluster) return {};
  wire::TlsOptions options = config.tls;
  options.verify = wire::TlsOptions::Verify::yes;
  accepting_tls_.adopt(*TRY(wire::Tls::for_server(options)));
  return {};
}

void Bus::configure(const Config& config) {
  has_tls_ = config.tls_cluster;
  send_limit_ = config.cluster.link_send_limit > 0 ? config.cluster.link_send_limit : max_unsent;
}

void Bus::accept(int descriptor, const wire::Endpoints& endpoints) {
  // Such a node would refuse that machine's replicas and clients too.
  const bool exposed = !endpoints.is_local && !has_tls_ && server_.settings().protected_mode &&
                       server_.users().default_user()->is_open();
  if (exposed || links_.size() >= max_links) {
    log::debug("refused a cluster link from {}", endpoints.remote);
    return void(::close(descriptor));
  }
  owner_.accepted(wire::host_of(endpoints.remote), wire::host_of(endpoints.local),
                  [this, descriptor, peer = endpoints.remote](LinkId id) {
                    add(id, peer)->adopt(descriptor, has_tls_ ? &accepting_tls_ : nullptr);
                  });
}

std::shared_ptr<BusLink> Bus::find(LinkId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = links_.find(id);
  return found == links_.end() ? nullptr : found->second;
}

std::pair<size_t, size_t> Bus::output_of(LinkId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = links_.find(id);
  if (found == links_.end()) return {};
  return {found->second->unsent(), found->second->output_capacity()};
}

std::shared_ptr<BusLink> Bus::add(LinkId id, std::string peer) {
  BusLink::Listener& listener = *this;
  const std::lock_guard lock(mutex_);
  return links_[id] = std::make_shared<BusLink>(loop(), listener, id, std::move(peer));
}

void Bus::drop(LinkId id) {
  if (const auto link = find(id)) link->close();
  const std::lock_guard lock(mutex_);
  links_.erase(id);
}

void Bus::on_messages(const std::shared_ptr<BusLink>& link) {
  for (const Message& message : link->messages()) {
    if (const auto type = static_cast<size_t>(message.type); type < received.size()) {
      ++received[type];
    }
  }
  owner_.received(link);
}

void Bus::on_broken(LinkId id) {
  drop(id);
  owner_.lost(id);
}

void Bus::carry_out(const Actions& actions, uint64_t version) {
  const std::lock_guard lock(mutex_);
  needed_version_ = std::max(needed_version_, version);
  orders_.dials.insert(orders_.dials.end(), actions.dials.begin(), actions.dials.end());
  orders_.closes.insert(orders_.closes.end(), actions.closes.begin(), actions.closes.end());
  for (const auto& [links, message] : actions.sends) queue(links, *message, encode(*message));
  if (!actions.dials.empty() || !actions.closes.empty()) work_soon();
}

void Bus::send(std::vector<LinkId> links, const Message& message) {
  std::string bytes = encode(message);
  const std::lock_guard lock(mutex_);
  queue(std::move(links), message, std::move(bytes));
}

void Bus::queue(std::vector<LinkId> links, const Message& message, std::string bytes) {
  if (links.empty() || queued_bytes_ > max_unsent) return;
  sent[static_cast<size_t>(message.type)] += links.size();
  queued_bytes_ += bytes.size();
  orders_.letters.push_back({std::move(links), std::move(bytes), needed_version_});
  work_soon();
}

void Bus::saved(uint64_t version) {
  const std::lock_guard lock(mutex_);
  saved_version_ = version;
  if (!orders_.letters.empty()) work_soon();
}

void Bus::work_soon() {
  if (!std::exchange(work_posted_, true)) loop().post([this] { work(); });
}

void Bus::work() {
  Orders now;
  {
    const std::lock_guard lock(mutex_);
    work_posted_ = false;
    now.dials.swap(orders_.dials);
    now.closes.swap(orders_.closes);
    for (auto& letters = orders_.letters;
         !letters.empty() && letters.front().version <= saved_version_; letters.pop_front()) {
      queued_bytes_ -= now.letters.emplace_back(std::move(letters.front())).bytes.size();
    }
  }
  for (const auto& [id, address] : now.dials) {
    add(id, fmt::format("{}:{}", address.ip, address.bus_port))
        ->dial(address, has_tls_ ? server_.dialing_tls : nullptr);
  }
  for (const Letter& letter : now.letters) deliver(letter);
  for (const LinkId id : now.closes) drop(id);
}

void Bus::deliver(const Letter& letter) {
  for (const LinkId id : letter.links) {
    const auto link = find(id);
    if (!link) continue;
    if (link->unsent() + letter.bytes.size() <= send_limit_) {
      link->send(letter.bytes);
    } else {
      ++overflows;
      link->break_off("it is past cluster-link-sendbuf-limit");
    }
  }
}

}  // namespace seawall::backend::cluster
