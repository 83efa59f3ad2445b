#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>

#include <thread>

#include "tests/proxy/origin/probe.h"
#include "tests/support/servers.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

/// A web server that answers /items/404 with that status, and anything else with its own path.
class HttpTest : public testing::Test {
 protected:
  HttpTest() {
    evhttp_set_gencb(http_.get(), answer, nullptr);
    EXPECT_EQ(evhttp_bind_socket(http_.get(), "127.0.0.1", port_), 0);
    thread_ = std::jthread([this] { event_base_dispatch(base_.get()); });
  }
  ~HttpTest() override { event_base_loopexit(base_.get(), nullptr); }

  std::string url() const { return fmt::format("http://127.0.0.1:{}/items/{{id}}", port_); }

 private:
  static void answer(evhttp_request* request, void* /*context*/) {
    const std::string path = evhttp_request_get_uri(request);
    const std::string id = path.substr(path.rfind('/') + 1);
    if (id == "silent") return;
    const std::string body = id == "huge" ? std::string(17 << 20, 'x') : path;
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
    evhttp_add_header(evhttp_request_get_output_headers(request), "Location", "/items/x");
    evhttp_send_reply(request, id.size() == 3 && std::isdigit(id[0]) ? std::stoi(id) : 200, "",
                      nullptr);
  }

  static event_base* make_base() {
    std::signal(SIGPIPE, SIG_IGN);
    evthread_use_pthreads();
    return event_base_new();
  }

  uint16_t port_ = test::free_port();
  std::unique_ptr<event_base, void (*)(event_base*)> base_{make_base(), event_base_free};
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_{evhttp_new(base_.get()), evhttp_free};
  std::jthread thread_;
};

TEST_F(HttpTest, OnlyThreeStatusesAreAnswers) {
  EXPECT_EQ(Probe(url()).load("", {"a", "404", "410", "500", "302", "b"}),
            (Strings{"/items/a", "absent", "absent", "!origin shop: HTTP status 500",
                     "!origin shop: HTTP status 302", "/items/b"}));
  EXPECT_EQ(Probe(url()).lookup("", {"a", "404"}), (Strings{"", "absent"}));
  EXPECT_THAT(Probe(url()).load("", {"503"}), fails_with("HTTP status 503"));
}

TEST_F(HttpTest, AnIdStaysOneStepOfThePath) {
  Probe origin(url());
  EXPECT_EQ(origin.load("", {"a/b?c#d @%\r\n", "a..b"}),
            (Strings{"/items/a%2Fb%3Fc%23d%20%40%25%0D%0A", "/items/a..b"}));
  EXPECT_EQ(origin.load("", {"..", ".", "", "/", "../x", "x\\..\\y", "..;"}), Strings(7, "absent"));
}

TEST_F(HttpTest, BodiesAndWaitsAreBounded) {
  EXPECT_THAT(Probe(url()).load("", {"huge"}), fails_with("larger than 16 MB"));
  EXPECT_THAT(Probe(url(), 100ms).load("", {"silent"}), fails_with("no answer in 100 ms"));
}

TEST_F(HttpTest, AFailingOriginIsSparedTheRestOfABatch) {
  Probe origin(url());
  EXPECT_THAT(origin.load("", Strings(500, "500")), fails_with("500"));
  EXPECT_EQ(origin.origin().load_so_far().queries, 1);
}

TEST(HttpUrl, TheIdCannotBeInTheHost) {
  EXPECT_TRUE(check_origin_url("https://shop.example?id={id}").ok());
  for (const auto* url :
       {"http://{id}.example/x", "http://shop.example{id}", "http://shop.example/x",
        "http://shop.example:{id}/{id}", "http://shop.example/#{id}"}) {
    EXPECT_FALSE(check_origin_url(url).ok()) << url;
  }
}

}  // namespace
}  // namespace seawall::proxy
