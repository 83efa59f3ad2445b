#include "proxy/lingering.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "wire/session/client.h"

namespace seawall::proxy {
namespace {

/// Never so for a Unix socket, which writes straight into its peer's queue.
bool is_sending(int descriptor) {
  tcp_info info{};
  socklen_t size = sizeof info;
  int unacknowledged = 0;
  return ::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         info.tcpi_state != TCP_CLOSE && ::ioctl(descriptor, TIOCOUTQ, &unacknowledged) == 0 &&
         unacknowledged > 0;
}

}  // namespace

Lingering::~Lingering() {
  for (const auto& entry : held_) ::close(entry.second);
}

void Lingering::hold(wire::Client& client) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<wire::Client> shared = client.shared_from_this();
  if (held_.contains(shared)) return;
  const int copy = ::fcntl(client.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (copy >= 0) held_.emplace(std::move(shared), copy);
}

size_t Lingering::release_delivered() {
  const std::lock_guard lock(mutex_);
  size_t sending = 0;
  std::erase_if(held_, [&](const auto& entry) {
    if (!entry.first->closed()) return false;
    if (is_sending(entry.second)) {
      ++sending;
      return false;
    }
    ::close(entry.second);
    return true;
  });
  return sending;
}

}  // namespace seawall::proxy
