#include "wire/net/tls_stream.h"

#include <sys/socket.h>

#include <algorithm>

namespace seawall::wire {
namespace {

constexpr size_t record_size = 16 * 1024;
constexpr size_t record_overhead = 64;
/// This much is encrypted for one system call.
constexpr size_t write_size = 16 * record_size;
/// For the answers to a peer that sends messages of TLS itself and reads none.
constexpr size_t max_outgoing = 4 * write_size;

/// An unfinished handshake holds far more memory than an idle connection.
constexpr std::chrono::seconds handshake_time{30};

}  // namespace

TlsStream::TlsStream(EventLoop& loop, int descriptor, const Tls& tls, const std::string& host)
    : loop_(loop), socket_(loop, descriptor), session_(tls.context(), host) {
  handshake_deadline_.after(handshake_time, [descriptor] { ::shutdown(descriptor, SHUT_RDWR); });
}

void TlsStream::read(std::span<char> into, std::shared_ptr<Observer> observer) {
  into_ = into;
  reader_ = std::move(observer);
  if (!session_.has_input()) return read_more();
  loop_.post([self = shared_from_this()] { self->deliver(); });
}

void TlsStream::read_more() {
  if (!owes_a_byte_) flush();
  // An idle connection borrows its reader's room, so that it holds none of its own.
  borrows_room_ = !holds_buffers_;
  if (borrows_room_) return socket_.read(into_, shared_from_this());
  const size_t size = std::min(into_.size(), write_size) + record_overhead;
  socket_.read({session_.incoming.prepare(size), size}, shared_from_this());
}

void TlsStream::on_read(Socket::Read result, size_t bytes) {
  if (result == Socket::Read::interrupted) {
    session_.trim();
    holds_buffers_ = false;
  }
  if (result != Socket::Read::data) return finish_read(result, 0);
  holds_buffers_ = true;
  if (borrows_room_) {
    session_.incoming.append({into_.data(), bytes});
  } else {
    session_.incoming.commit(bytes);
  }
  deliver();
}

void TlsStream::deliver() {
  if (closed_) return finish_read(Socket::Read::interrupted, 0);
  const bool was_established = session_.established();
  const size_t bytes = session_.decrypt(into_);
  if (!was_established && session_.established()) {
    handshake_deadline_.cancel();
    if (writer_) socket_.await_writable(shared_from_this());
  }
  if (bytes > 0) return finish_read(Socket::Read::data, bytes);
  if (session_.ended()) return finish_read(Socket::Read::end, 0);
  if (failure().empty() && session_.outgoing.size() <= max_outgoing) return read_more();
  finish_read(Socket::Read::failed, 0);
}

void TlsStream::finish_read(Socket::Read result, size_t bytes) {
  std::exchange(reader_, nullptr)->on_read(result, bytes);
}

bool TlsStream::flush() {
  Buffer& outgoing = session_.outgoing;
  const std::optional<size_t> sent = outgoing.empty() ? 0 : socket_.write(outgoing.view());
  if (sent) outgoing.drop_front(*sent);
  return sent.has_value();
}

std::optional<size_t> TlsStream::write(std::span<const std::string_view> pieces) {
  if (!flush() || !failure().empty()) return std::nullopt;
  if (!session_.established() || !session_.outgoing.empty()) return 0;
  holds_buffers_ = true;
  size_t taken = 0;
  for (size_t index = 0; index < pieces.size(); ++index) {
    std::string_view rest = pieces[index];
    if (!rest.empty() && std::exchange(owes_a_byte_, false)) {
      rest.remove_prefix(1);
      ++taken;
    }
    for (bool last = false; !last;) {
      const std::string_view part = rest.substr(0, write_size);
      if (!part.empty()) session_.encrypt(part);
      rest.remove_prefix(part.size());
      taken += part.size();
      last = rest.empty();
      if (session_.outgoing.size() < write_size && !(last && index + 1 == pieces.size())) continue;
      if (!failure().empty() || !flush()) return std::nullopt;
      owes_a_byte_ = !session_.outgoing.empty();
      if (owes_a_byte_) return taken - 1;
    }
  }
  return taken;
}

void TlsStream::await_writable(std::shared_ptr<Observer> observer) {
  writer_ = std::move(observer);
  if (session_.established()) socket_.await_writable(shared_from_this());
}

void TlsStream::on_writable() {
  if (writer_) std::exchange(writer_, nullptr)->on_writable();
}

void TlsStream::interrupt() {
  socket_.interrupt();
  if (writer_ && !session_.established()) {
    loop_.post([writer = std::exchange(writer_, nullptr)] { writer->on_writable(); });
  }
}

// After a failure, what is left to send tells the peer why.
void TlsStream::close() {
  if (std::exchange(closed_, true)) return;
  handshake_deadline_.cancel();
  if (!owes_a_byte_) {
    session_.say_goodbye();
    flush();
  }
  interrupt();
  socket_.close();
}

}  // namespace seawall::wire
