#pragma once

#include <netinet/tcp.h>

#include <boost/asio/ip/tcp.hpp>

namespace seawall::wire {

/// For both accepted and dialled sockets. A failure shows in the first read.
inline void tune(boost::asio::ip::tcp::socket& socket) {
  boost::system::error_code ignored;
  socket.set_option(boost::asio::ip::tcp::no_delay(true), ignored);
  if (!socket.remote_endpoint(ignored).address().is_loopback()) return;
  // Loopback has no congestion, and a system default such as BBR would pace every send.
  constexpr std::string_view simplest = "reno";
  ::setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_CONGESTION, simplest.data(),
               simplest.size());
}

}  // namespace seawall::wire
