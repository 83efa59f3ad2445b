#include "wire/net/dial.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>

#include "wire/net/tcp_options.h"

namespace seawall::wire {

namespace asio = boost::asio;
using asio::ip::tcp;
using Unix = asio::local::stream_protocol;
using boost::system::error_code;

struct Dial::Attempt : std::enable_shared_from_this<Attempt> {
  explicit Attempt(EventLoop& owner)
      : loop(owner), resolver(owner.context()), socket(owner.context()) {}

  template <class Endpoints>
  void connect(const Endpoints& endpoints) {
    asio::async_connect(socket, endpoints,
                        [self = shared_from_this()](const error_code& error, const tcp::endpoint&) {
                          self->finish(error);
                        });
  }

  void connect_to_file(const std::string& path) {
    const auto finish = [self = shared_from_this()](const error_code& error) {
      self->hand_over(self->local, error);
    };
    if (path.size() < sizeof(sockaddr_un::sun_path)) return local.async_connect(path, finish);
    asio::post(loop.context(), [finish] { finish(asio::error::name_too_long); });
  }

  void finish(error_code error) {
    if (!error) tune(socket);
    if (!error) socket.set_option(tcp::socket::keep_alive(true), error);
    hand_over(socket, error);
  }

  template <class Connected>
  void hand_over(Connected& connected, error_code error) {
    if (!done) return;
    loop.refresh_time();
    const int descriptor = error ? -1 : connected.release(error);
    std::exchange(done, nullptr)(error ? Result<int>(Error(error.message())) : descriptor);
  }

  EventLoop& loop;
  tcp::resolver resolver;
  tcp::socket socket;
  Unix::socket local{loop.context()};
  std::function<void(Result<int>)> done;
};

Dial::Dial(EventLoop& loop, const std::string& host, uint16_t port,
           std::function<void(Result<int>)> done)
    : attempt_(std::make_shared<Attempt>(loop)) {
  attempt_->done = std::move(done);
  if (host.starts_with(unix_prefix)) {
    attempt_->connect_to_file(host.substr(unix_prefix.size()));
    return;
  }
  // Asio resolves on one thread, where an address must not wait behind a slow name.
  error_code is_name;
  if (const auto address = asio::ip::make_address(host, is_name); !is_name) {
    attempt_->connect(std::array{tcp::endpoint(address, port)});
    return;
  }
  attempt_->resolver.async_resolve(
      host, std::to_string(port),
      [attempt = attempt_](const error_code& error, const tcp::resolver::results_type& endpoints) {
        error || !attempt->done ? attempt->finish(error) : attempt->connect(endpoints);
      });
}

Dial::~Dial() {
  attempt_->done = nullptr;
  attempt_->resolver.cancel();
  error_code ignored;
  attempt_->socket.close(ignored);
  attempt_->local.close(ignored);
}

}  // namespace seawall::wire
