#include "loadtest/bench/floor.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <map>
#include <string>

#include "loadtest/bench/workloads.h"
#include "loadtest/harness/socket.h"

namespace seawall::loadtest {
namespace {

/// In this workload a star is found only at the start of a request.
size_t count_requests(std::string_view input) {
  size_t count = 0;
  for (size_t at = 0; (at = input.find('*', at)) != std::string_view::npos; ++at) ++count;
  return count;
}

}  // namespace

void serve_floor(uint16_t port) {
  const std::string reply = fmt::format("${0}\r\n{1:v<{0}}\r\n", workloads()[0].value_bytes, "");
  std::string replies;
  std::array<char, 65536> input;
  std::array<epoll_event, 256> events;
  std::map<int, Socket> clients;

  const int poller = epoll_create1(EPOLL_CLOEXEC);
  const auto watch = [&](const Socket& socket) {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket.fd()}};
    epoll_ctl(poller, EPOLL_CTL_ADD, socket.fd(), &event);
    return socket.fd();
  };
  const Socket listener = Socket::listen(port);
  watch(listener);

  while (true) {
    const int ready = epoll_wait(poller, events.data(), events.size(), -1);
    for (int i = 0; i < ready; ++i) {
      const int fd = events[i].data.fd;
      if (fd == listener.fd()) {
        Socket client = listener.accept();
        // As Seawall does on loopback.
        setsockopt(client.fd(), IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
        const int client_fd = watch(client);
        clients.emplace(client_fd, std::move(client));
      } else if (const ssize_t size = recv(fd, input.data(), input.size(), 0); size > 0) {
        const size_t bytes = reply.size() * count_requests({input.data(), input.data() + size});
        while (replies.size() < bytes) replies += reply;
        send(fd, replies.data(), bytes, MSG_NOSIGNAL);
      } else {
        clients.erase(fd);
      }
    }
  }
}

}  // namespace seawall::loadtest
