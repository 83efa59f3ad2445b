#pragma once

#include <boost/asio/io_context.hpp>
// The reactor needs the header above to come first.
#include <boost/asio/detail/reactor.hpp>

#include "wire/net/socket.h"

namespace seawall::wire {

/// What a Socket without TLS does: its reads and waits, as operations of Asio's reactor.
///
/// Asio's own sockets try every read at once, which after a batch is a system call that finds
/// nothing. Here the kernel says with each read whether more is waiting, an end of input included,
/// and if not, the next read waits for its event.
class PlainStream : public std::enable_shared_from_this<PlainStream> {
 public:
  PlainStream(EventLoop& loop, int descriptor);
  ~PlainStream() { close(); }

  void read(std::span<char> into, std::shared_ptr<Socket::Observer> observer);
  std::optional<size_t> write(std::span<const std::string_view> pieces) const;
  void await_writable(std::shared_ptr<Socket::Observer> observer);
  void interrupt() { reactor_.cancel_ops(descriptor_, registration_); }
  void close();

 private:
  using Reactor = boost::asio::detail::reactor;

  struct Operation : boost::asio::detail::reactor_op {
    Operation(perform_func_type attempt, func_type finish) : reactor_op({}, attempt, finish) {}
    /// What epoll has last said of the socket. Only this kind of cast reaches a private base.
    static unsigned events(const Reactor::descriptor_state& state) {
      return (const boost::asio::detail::operation&)state.*&Operation::task_result_;
    }

    /// Both are held while it is under way.
    std::shared_ptr<PlainStream> stream;
    std::shared_ptr<Socket::Observer> observer;
  };

  void start(int kind, Operation& operation, std::shared_ptr<Socket::Observer> observer);
  Operation::status receive();
  template <bool IsRead>
  static void finish(void* scheduler, boost::asio::detail::operation* finished,
                     const boost::system::error_code& /*unused*/, size_t /*unused*/);

  Reactor& reactor_;
  Reactor::per_descriptor_data registration_{};
  int descriptor_;
  bool is_tcp_ = false;
  std::span<char> into_;
  Operation reading_;
  Operation waiting_;
};

}  // namespace seawall::wire
