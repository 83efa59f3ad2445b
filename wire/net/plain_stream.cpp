#include "wire/net/plain_stream.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

namespace seawall::wire {

namespace asio = boost::asio;
using asio::detail::reactor_op;

PlainStream::PlainStream(EventLoop& loop, int descriptor)
    : reactor_(asio::use_service<Reactor>(loop.context())),
      descriptor_(descriptor),
      reading_([](reactor_op* read) { return static_cast<Operation*>(read)->stream->receive(); },
               finish<true>),
      waiting_([](reactor_op* /*wait*/) { return reactor_op::done; }, finish<false>) {
  const int on = 1;
  is_tcp_ = ::setsockopt(descriptor, IPPROTO_TCP, TCP_INQ, &on, sizeof on) == 0;
  reactor_.init_task();
  // The first read then fails, which closes the connection in the usual way.
  if (reactor_.register_descriptor(descriptor, registration_) != 0) close();
}

void PlainStream::read(std::span<char> into, std::shared_ptr<Socket::Observer> observer) {
  into_ = into;
  start(Reactor::read_op, reading_, std::move(observer));
}

void PlainStream::await_writable(std::shared_ptr<Socket::Observer> observer) {
  start(Reactor::write_op, waiting_, std::move(observer));
}

void PlainStream::start(int kind, Operation& operation,
                        std::shared_ptr<Socket::Observer> observer) {
  operation.stream = shared_from_this();
  operation.observer = std::move(observer);
  operation.ec_.clear();
  operation.bytes_transferred_ = 0;
  reactor_.start_op(kind, descriptor_, registration_, &operation, true, kind == Reactor::read_op);
}

reactor_op::status PlainStream::receive() {
  iovec room{into_.data(), into_.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control;
  // A Unix socket gets no room for notes, or its peer could fill this process with descriptors.
  msghdr message{.msg_iov = &room,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = is_tcp_ ? control.size() : 0};
  const ssize_t size = ::recvmsg(descriptor_, &message, MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return reactor_op::not_done;
  if (size < 0) reading_.ec_.assign(errno, boost::system::system_category());
  if (size <= 0) return reactor_op::done;
  reading_.bytes_transferred_ = size;
  const cmsghdr* const note = CMSG_FIRSTHDR(&message);
  // A reset behind the data is not counted as waiting, and has had its event.
  if (!note || (Operation::events(*registration_) & (EPOLLERR | EPOLLHUP)) != 0)
    return reactor_op::done;
  int waiting = 0;
  std::memcpy(&waiting, CMSG_DATA(note), sizeof waiting);
  return waiting == 0 ? reactor_op::done_and_exhausted : reactor_op::done;
}

// Without a `scheduler` the loop is being destroyed.
template <bool IsRead>
void PlainStream::finish(void* scheduler, asio::detail::operation* finished,
                         const boost::system::error_code& /*unused*/, size_t /*unused*/) {
  Operation& operation = *static_cast<Operation*>(finished);
  const auto stream = std::move(operation.stream);
  const auto observer = std::move(operation.observer);
  if (!scheduler) return;
  if (!IsRead) return observer->on_writable();
  using enum Socket::Read;
  const size_t size = operation.bytes_transferred_;
  observer->on_read(size > 0                                          ? data
                    : !operation.ec_                                  ? end
                    : operation.ec_ == asio::error::operation_aborted ? interrupted
                                                                      : failed,
                    size);
}

std::optional<size_t> PlainStream::write(std::span<const std::string_view> pieces) const {
  constexpr int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
  ssize_t sent = 0;
  if (pieces.size() == 1) {
    sent = ::send(descriptor_, pieces[0].data(), pieces[0].size(), flags);
  } else {
    std::array<iovec, Socket::max_pieces> vectors;
    std::transform(pieces.begin(), pieces.end(), vectors.begin(), [](std::string_view piece) {
      return iovec{const_cast<char*>(piece.data()), piece.size()};
    });
    const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = pieces.size()};
    sent = ::sendmsg(descriptor_, &message, flags);
  }
  if (sent >= 0) return sent;
  return errno == EAGAIN ? std::optional<size_t>(0) : std::nullopt;
}

void PlainStream::close() {
  if (descriptor_ < 0) return;
  reactor_.deregister_descriptor(descriptor_, registration_, false);
  ::close(std::exchange(descriptor_, -1));
  reactor_.cleanup_descriptor_data(registration_);
}

}  // namespace seawall::wire
