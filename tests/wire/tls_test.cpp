#include "wire/net/tls.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <random>

#include "tests/support/authority.h"
#include "wire/net/socket.h"

namespace seawall::wire {
namespace {

using testing::HasSubstr;

/// Sends its text in pieces of any size and reads in bits of any size, until it has as much back.
struct Talker final : Socket::Observer, std::enable_shared_from_this<Talker> {
  Talker(EventLoop& loop, int descriptor, const Tls& tls, const std::string& host, int& talking)
      : loop(loop), socket(loop, descriptor, &tls, host), talking(talking) {}

  void on_writable() override {
    while (!ended && sent < text.size()) {
      const std::string_view rest = std::string_view(text).substr(sent, 1 + random() % 600'000);
      const size_t cut = random() % rest.size();
      const auto taken = socket.write(std::array{rest.substr(0, cut), rest.substr(cut)});
      if (!taken) return;
      sent += *taken;
      if (*taken < rest.size()) return socket.await_writable(shared_from_this());
    }
    if (heard.size() == text.size()) end();
  }

  void on_read(Socket::Read result, size_t bytes) override {
    heard.append(room.data(), bytes);
    if (result != Socket::Read::data || (heard.size() == text.size() && sent == text.size())) {
      return end();
    }
    socket.read(std::span(room).first(1 + random() % room.size()), shared_from_this());
  }

  void end() {
    if (std::exchange(ended, true)) return;
    socket.close();
    if (--talking == 0) loop.post([&loop = loop] { loop.stop(); });
  }

  EventLoop& loop;
  Socket socket;
  int& talking;
  std::minstd_rand random{7};
  std::string text;
  size_t sent = 0;
  std::string heard;
  std::array<char, 40'000> room{};
  bool ended = false;
};

class TlsTest : public testing::Test {
 protected:
  struct Outcome {
    bool both_heard_all;
    std::string server_failure;
    std::string client_failure;
  };

  Outcome talk(const std::string& host, size_t size = 100) {
    EventLoop loop(0);
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    const int small = 8192;
    for (const int end : ends) ::setsockopt(end, SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
    int talking = 2;
    const auto server =
        std::make_shared<Talker>(loop, ends[0], **Tls::for_server(server_), "", talking);
    const auto client =
        std::make_shared<Talker>(loop, ends[1], **Tls::for_client(client_), host, talking);
    std::minstd_rand random(1);
    for (const auto& talker : {server, client}) {
      std::generate_n(std::back_inserter(talker->text), size, std::ref(random));
      talker->on_writable();
      talker->on_read(Socket::Read::data, 0);
    }
    loop.run();
    return {server->heard == client->text && client->heard == server->text,
            server->socket.tls_failure(), client->socket.tls_failure()};
  }

  test::Authority authority_;
  test::Authority::Identity identity_ = authority_.issue();
  TlsOptions server_{
      .cert = identity_.cert, .key = identity_.key, .verify = TlsOptions::Verify::no};
  TlsOptions client_{.ca_file = authority_.file()};
};

TEST_F(TlsTest, BothSidesHearEveryByteThoughEachClosesAsSoonAsItIsDone) {
  for (const char* protocol : {"TLSv1.2", "TLSv1.3"}) {
    client_.protocols = protocol;
    for (const size_t size : {1, 16'384, 16'385, 3'000'000}) {
      EXPECT_TRUE(talk("localhost", size).both_heard_all) << protocol << " " << size;
    }
  }
}

TEST_F(TlsTest, AServerMustHaveTheNameThatWasDialled) {
  EXPECT_TRUE(talk("127.0.0.1").both_heard_all);
  EXPECT_THAT(talk("127.0.0.2").client_failure, HasSubstr("IP address mismatch"));
  EXPECT_THAT(talk("other.test").client_failure, HasSubstr("hostname mismatch"));
  client_.server_name = "localhost";
  EXPECT_TRUE(talk("other.test").both_heard_all);
}

TEST_F(TlsTest, AnUnknownAuthorityIsRefusedByDefault) {
  client_.ca_file.clear();
  const Outcome outcome = talk("localhost");
  EXPECT_FALSE(outcome.both_heard_all);
  EXPECT_THAT(outcome.client_failure, HasSubstr("certificate verify failed"));
  client_.verify = TlsOptions::Verify::no;
  EXPECT_TRUE(talk("other.test").both_heard_all);
}

TEST_F(TlsTest, AServerMayAskForTheClientsCertificate) {
  server_.ca_file = authority_.file();
  server_.verify = TlsOptions::Verify::optional;
  EXPECT_TRUE(talk("localhost").both_heard_all);
  server_.verify = TlsOptions::Verify::yes;
  EXPECT_THAT(talk("localhost").server_failure, HasSubstr("did not return a certificate"));

  const auto locked = authority_.issue("DNS:app", "open sesame");
  client_ = {locked.cert, locked.key, "open sesame", authority_.file()};
  EXPECT_TRUE(talk("localhost").both_heard_all);
}

TEST_F(TlsTest, AFileThatCannotBeUsedIsNamed) {
  const auto error = [](const TlsOptions& options) { return Tls::for_server(options).message(); };
  EXPECT_EQ(error({.cert = "/no/such.crt"}),
            "cannot use the TLS certificate /no/such.crt: No such file or directory");
  const auto other = authority_.issue();
  EXPECT_THAT(error({.cert = identity_.cert, .key = other.key}),
              HasSubstr(other.key + ": key values mismatch"));
  const auto locked = authority_.issue("DNS:app", "open sesame");
  EXPECT_THAT(error({.cert = locked.cert, .key = locked.key}), HasSubstr("key " + locked.key));
}

}  // namespace
}  // namespace seawall::wire
