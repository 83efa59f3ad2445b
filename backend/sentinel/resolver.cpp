#include "backend/sentinel/resolver.h"

#include <netdb.h>
#include <unistd.h>

#include <array>

namespace seawall::backend::sentinel {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_names = 4096;
/// Each takes a thread, and any client can name hosts in a hello.
constexpr size_t max_lookups = 32;
constexpr auto between_lookups = 5s;

using Found = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

Found find(const std::string& host, int flags) {
  const addrinfo wanted{.ai_flags = flags, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  const bool known = ::getaddrinfo(host.c_str(), "1", &wanted, &found) == 0;
  return {known ? found : nullptr, ::freeaddrinfo};
}

std::string text_of(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

/// IPv4 comes first, as that is how a node that has both is listed by its primary.
std::optional<std::string> look_up(const std::string& name) {
  const Found found = find(name, 0);
  const addrinfo* best = found.get();
  while (best && best->ai_family != AF_INET) best = best->ai_next;
  if (!best) best = found.get();
  return best ? std::optional(text_of(best->ai_addr, best->ai_addrlen)) : std::nullopt;
}

}  // namespace

void Resolver::Entry::take_result() {
  if (!lookup.valid() || lookup.wait_for(0s) != std::future_status::ready) return;
  if (auto found = lookup.get()) ip = std::move(found);
}

size_t Resolver::count_lookups() {
  size_t running = 0;
  for (auto& [name, entry] : entries_) {
    entry.take_result();
    running += entry.lookup.valid();
  }
  return running;
}

std::optional<std::string> Resolver::resolve(const std::string& name, bool wait) {
  const auto now = wire::Clock::now();
  if (entries_.size() == max_names && !entries_.contains(name)) {
    for (auto at = entries_.begin(); at != entries_.end();) {
      at->second.take_result();
      const bool is_idle = !at->second.lookup.valid() && now > at->second.next_lookup;
      at = is_idle ? entries_.erase(at) : std::next(at);
    }
    if (entries_.size() == max_names) return std::nullopt;
  }
  Entry& entry = entries_[name];
  const bool must_wait = wait && !entry.ip;
  if (!entry.lookup.valid() &&
      (must_wait || (now >= entry.next_lookup && count_lookups() < max_lookups))) {
    entry.next_lookup = now + between_lookups;
    entry.lookup = std::async(std::launch::async, look_up, name);
  }
  if (must_wait) entry.lookup.wait();
  entry.take_result();
  return entry.ip;
}

std::string source_ip_towards(const std::string& ip) {
  const Found target = find(ip, AI_NUMERICHOST);
  if (!target) return {};
  // Connecting a datagram socket sends nothing: it only has the kernel choose the route.
  const int probe = ::socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sockaddr_storage storage{};
  auto* const source = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  const bool routed = ::connect(probe, target->ai_addr, target->ai_addrlen) == 0 &&
                      ::getsockname(probe, source, &size) == 0;
  ::close(probe);
  return routed ? text_of(source, size) : "";
}

}  // namespace seawall::backend::sentinel
