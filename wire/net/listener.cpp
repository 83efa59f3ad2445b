#include "wire/net/listener.h"

#include <sys/stat.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <filesystem>

#include "wire/log.h"
#include "wire/net/tcp_options.h"

namespace seawall::wire {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Unix = asio::local::stream_protocol;

std::string text_of(const Tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format(fmt::runtime(endpoint.address().is_v6() ? "[{}]:{}" : "{}:{}"), host,
                     endpoint.port());
}

Endpoints set_up(Tcp::socket& socket) {
  error_code ignored;  // A peer that has left already fails its first read.
  tune(socket);
  const Tcp::endpoint remote = socket.remote_endpoint(ignored);
  return {text_of(remote), text_of(socket.local_endpoint(ignored)), remote.address().is_loopback()};
}

Endpoints set_up(Unix::socket& socket) {
  error_code ignored;
  const std::string name = socket.local_endpoint(ignored).path() + ":0";
  return {.remote = name, .local = name, .is_unix = true};
}

template <class Protocol>
class Acceptor final : public Listener {
 public:
  static constexpr bool is_tcp = std::is_same_v<Protocol, Tcp>;

  /// Throws if the address cannot be had.
  Acceptor(EventLoop& loop, const typename Protocol::endpoint& endpoint, int backlog, Accept accept)
      : loop_(loop),
        acceptor_(loop.context(), endpoint.protocol()),
        retry_(loop),
        accept_(std::move(accept)) {
    if constexpr (is_tcp) {
      acceptor_.set_option(Tcp::acceptor::reuse_address(true));
      if (endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(true));
    }
    acceptor_.bind(endpoint);
    acceptor_.listen(backlog);
    accept_next();
  }

  ~Acceptor() override {
    error_code ignored;
    if constexpr (!is_tcp) ::unlink(acceptor_.local_endpoint(ignored).path().c_str());
  }

  uint16_t port() const override {
    if constexpr (is_tcp) return acceptor_.local_endpoint().port();
    return 0;
  }

  void stop() override {
    stopped_ = true;
    ::shutdown(acceptor_.native_handle(), SHUT_RDWR);
  }

  EventLoop& loop() const override { return loop_; }

 private:
  void accept_next() {
    acceptor_.async_accept([this, alive = std::weak_ptr(alive_)](const error_code& error,
                                                                 typename Protocol::socket socket) {
      if (alive.expired() || stopped_) return;
      if (error) {
        // Most likely no descriptor is left, and trying again at once would spin.
        if (!std::exchange(failing_, true)) log::warning("cannot accept: {}", error.message());
        return retry_.after(50ms, [this] { accept_next(); });
      }
      failing_ = false;
      Endpoints endpoints = set_up(socket);
      accept_(socket.release(), std::move(endpoints));
      accept_next();
    });
  }

  EventLoop& loop_;
  typename Protocol::acceptor acceptor_;
  Timer retry_;
  Accept accept_;
  bool failing_ = false;
  std::atomic<bool> stopped_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::on_tcp(EventLoop& loop, const std::string& host,
                                                   uint16_t port, int backlog, Accept accept) {
  try {
    asio::io_context resolving;
    const auto found =
        Tcp::resolver(resolving).resolve(host, std::to_string(port), Tcp::resolver::passive);
    return std::make_unique<Acceptor<Tcp>>(loop, found->endpoint(), backlog, std::move(accept));
  } catch (const boost::system::system_error& failure) {
    return fail("cannot listen on {}:{}: {}", host, port, failure.code().message());
  }
}

Result<std::unique_ptr<Listener>> Listener::on_unix(EventLoop& loop, const std::string& path,
                                                    unsigned mode, int backlog, Accept accept) {
  try {
    if (std::error_code ignored; std::filesystem::is_socket(path, ignored)) ::unlink(path.c_str());
    auto listener =
        std::make_unique<Acceptor<Unix>>(loop, Unix::endpoint(path), backlog, std::move(accept));
    if (mode != 0) ::chmod(path.c_str(), mode);
    return listener;
  } catch (const boost::system::system_error& failure) {
    return fail("cannot listen on {}: {}", path, failure.code().message());
  }
}

}  // namespace seawall::wire
