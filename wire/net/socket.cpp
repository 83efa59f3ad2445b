#include "wire/net/socket.h"

#include <sys/socket.h>

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>

#include "wire/net/tls_stream.h"

namespace seawall::wire {

namespace asio = boost::asio;
using boost::system::error_code;

namespace {

constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

std::optional<size_t> taken(ssize_t sent) {
  if (sent >= 0) return sent;
  return errno == EAGAIN || errno == EINTR ? std::optional<size_t>(0) : std::nullopt;
}

}  // namespace

// A concrete executor type spares each operation Asio's type erasure.
struct Socket::Stream
    : asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type> {
  using basic_stream_socket::basic_stream_socket;
};

Socket::Socket(EventLoop& loop, int descriptor, const Tls* tls, const std::string& host)
    : descriptor_(descriptor) {
  if (tls) {
    secure_ = std::make_shared<TlsStream>(loop, descriptor, *tls, host);
    return;
  }
  stream_ = std::make_unique<Stream>(loop.context());
  error_code failure;
  stream_->assign({AF_UNSPEC, 0}, descriptor, failure);
  // The first read then fails, which closes the connection in the usual way.
  if (failure) ::close(descriptor);
}

Socket::~Socket() {
  if (secure_) secure_->close();
}

void Socket::read(std::span<char> into, std::shared_ptr<Observer> observer) {
  if (secure_) return secure_->read(into, std::move(observer));
  stream_->async_read_some(asio::buffer(into.data(), into.size()),
                           [observer = std::move(observer)](const error_code& error, size_t bytes) {
                             observer->on_read(!error                      ? Read::data
                                               : error == asio::error::eof ? Read::end
                                               : error == asio::error::operation_aborted
                                                   ? Read::interrupted
                                                   : Read::failed,
                                               bytes);
                           });
}

std::optional<size_t> Socket::write(std::string_view bytes) {
  if (secure_) return secure_->write({&bytes, 1});
  return taken(::send(stream_->native_handle(), bytes.data(), bytes.size(), send_flags));
}

std::optional<size_t> Socket::write(std::span<const std::string_view> pieces) {
  if (secure_) return secure_->write(pieces);
  if (pieces.size() == 1) return write(pieces.front());
  std::array<iovec, max_pieces> vectors;
  std::transform(pieces.begin(), pieces.end(), vectors.begin(), [](std::string_view piece) {
    return iovec{const_cast<char*>(piece.data()), piece.size()};
  });
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = pieces.size()};
  return taken(::sendmsg(stream_->native_handle(), &message, send_flags));
}

void Socket::await_writable(std::shared_ptr<Observer> observer) {
  if (secure_) return secure_->await_writable(std::move(observer));
  stream_->async_wait(Stream::wait_write, [observer = std::move(observer)](const error_code&) {
    observer->on_writable();
  });
}

void Socket::interrupt() {
  if (secure_) return secure_->interrupt();
  error_code ignored;
  stream_->cancel(ignored);
}

void Socket::close() {
  if (secure_) return secure_->close();
  error_code ignored;
  stream_->close(ignored);
}

std::string Socket::tls_failure() const {
  return secure_ && !secure_->failure().empty() ? "TLS has failed: " + secure_->failure() : "";
}

bool Socket::holds_buffers() const { return secure_ && secure_->holds_buffers(); }

}  // namespace seawall::wire
