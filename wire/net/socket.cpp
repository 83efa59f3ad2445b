#include "wire/net/socket.h"

#include "wire/net/plain_stream.h"
#include "wire/net/tls_stream.h"

namespace seawall::wire {

Socket::Socket(EventLoop& loop, int descriptor, const Tls* tls, const std::string& host)
    : plain_(tls ? nullptr : std::make_shared<PlainStream>(loop, descriptor)),
      secure_(tls ? std::make_shared<TlsStream>(loop, descriptor, *tls, host) : nullptr),
      descriptor_(descriptor) {}

Socket::~Socket() { close(); }

void Socket::read(std::span<char> into, std::shared_ptr<Observer> observer) {
  plain_ ? plain_->read(into, std::move(observer)) : secure_->read(into, std::move(observer));
}

std::optional<size_t> Socket::write(std::string_view bytes) { return write({&bytes, 1}); }

std::optional<size_t> Socket::write(std::span<const std::string_view> pieces) {
  return plain_ ? plain_->write(pieces) : secure_->write(pieces);
}

void Socket::await_writable(std::shared_ptr<Observer> observer) {
  plain_ ? plain_->await_writable(std::move(observer))
         : secure_->await_writable(std::move(observer));
}

void Socket::interrupt() { plain_ ? plain_->interrupt() : secure_->interrupt(); }

void Socket::close() { plain_ ? plain_->close() : secure_->close(); }

std::string Socket::tls_failure() const {
  return secure_ && !secure_->failure().empty() ? "TLS has failed: " + secure_->failure() : "";
}

bool Socket::holds_buffers() const { return secure_ && secure_->holds_buffers(); }

}  // namespace seawall::wire
