#include "wire/net/dial.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace seawall::wire {

namespace asio = boost::asio;
using asio::ip::tcp;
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

  void finish(error_code error) {
    if (!done) return;
    loop.refresh_time();
    if (!error) socket.set_option(tcp::no_delay(true), error);
    if (!error) socket.set_option(tcp::socket::keep_alive(true), error);
    const int descriptor = error ? -1 : socket.release(error);
    std::exchange(done, nullptr)(error ? Result<int>(Error(error.message())) : descriptor);
  }

  EventLoop& loop;
  tcp::resolver resolver;
  tcp::socket socket;
  std::function<void(Result<int>)> done;
};

Dial::Dial(EventLoop& loop, const std::string& host, uint16_t port,
           std::function<void(Result<int>)> done)
    : attempt_(std::make_shared<Attempt>(loop)) {
  attempt_->done = std::move(done);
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
}

}  // namespace seawall::wire
