#include "wire/net/socket.h"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include "loadtest/harness/socket.h"

namespace seawall::wire {
namespace {

struct Reader final : Socket::Observer, std::enable_shared_from_this<Reader> {
  Reader(EventLoop& loop, int descriptor) : loop(loop), socket(loop, descriptor) {}

  void on_writable() override {}
  void on_read(Socket::Read result, size_t bytes) override {
    heard.append(room.data(), bytes);
    last = result;
    result == Socket::Read::data ? socket.read(room, shared_from_this()) : loop.stop();
  }

  EventLoop& loop;
  Socket socket;
  std::array<char, 100> room{};
  std::string heard;
  Socket::Read last = Socket::Read::data;
};

/// How the reading ends if the peer's last words and its leaving make one event.
Socket::Read after_last_words(bool resets) {
  const auto listener = loadtest::Socket::listen(0);
  auto peer = loadtest::Socket::connect(listener.port());
  EventLoop loop(0);
  const auto reader = std::make_shared<Reader>(loop, ::dup(listener.accept().fd()));
  reader->on_read(Socket::Read::data, 0);

  const linger abruptly{.l_onoff = resets};
  ::setsockopt(peer.fd(), SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly);
  ::send(peer.fd(), "bye", 3, 0);
  peer = {};
  pollfd gone{.fd = reader->socket.descriptor(), .events = POLLRDHUP};
  ::poll(&gone, 1, -1);

  Timer give_up(loop);
  give_up.after(std::chrono::seconds(20), [&] { loop.stop(); });
  loop.run();
  EXPECT_EQ(reader->heard, "bye");
  return reader->last;
}

TEST(Socket, AnEndRightBehindTheDataIsSeen) {
  EXPECT_EQ(after_last_words(false), Socket::Read::end);
}

TEST(Socket, AResetRightBehindTheDataIsSeen) {
  EXPECT_EQ(after_last_words(true), Socket::Read::failed);
}

}  // namespace
}  // namespace seawall::wire
