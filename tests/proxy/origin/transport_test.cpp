#include "proxy/origin/transport.h"

#include "tests/proxy/origin/probe.h"
#include "tests/support/authority.h"
#include "tests/support/mariadb.h"
#include "tests/support/postgres.h"

namespace seawall::proxy {
namespace {

using testing::EndsWith;

class OriginTransport : public testing::Test {
 protected:
  static Strings load(const std::string& url, const std::string& ca = "") {
    return Probe(url, std::chrono::seconds(20), ca).load("SELECT 1 AS id, 'one' AS body", {"1"});
  }
  /// The same server, under an address that the gateway does not take for its own machine's.
  static std::string from_afar(std::string url) {
    return url.replace(url.find("127.0.0.1"), 9, "0.0.0.0");
  }

  const Strings one{"one"};
  test::Authority trusted;
  test::Authority other;
};

TEST_F(OriginTransport, OnlyAServerOnThisMachineOrAUrlThatSaysSoGoesUnverified) {
  for (const char* url :
       {"postgresql://localhost/shop", "postgresql://[::1],127.0.0.9/shop",
        "postgresql:///shop?host=/run/db", "postgresql://db/shop?sslmode=disable",
        "mysql://127.0.0.1/shop", "mysql://db/shop?socket=/run/db", "mysql://db/shop?ssl=false"}) {
    EXPECT_EQ(secured_url({.url = url}), url);
  }
  for (const char* url :
       {"postgresql://db/shop", "postgresql://127.0.0.1,db/shop?connect_timeout=1",
        "postgresql://127.db/shop", "postgresql://localhost/shop?hostaddr=192.0.2.1"}) {
    EXPECT_THAT(secured_url({.url = url}), EndsWith("&sslmode=verify-full"));
  }
  EXPECT_EQ(secured_url({.url = "mysql://db/shop"}), "mysql://db/shop?ssl=true");
}

TEST_F(OriginTransport, PostgresIsVerified) {
  test::Postgres postgres;
  EXPECT_THAT(load(from_afar(postgres.url())), fails_with("sslmode=disable"));
  EXPECT_EQ(load(from_afar(postgres.url()) + "?sslmode=disable"), one);
  postgres.use_tls(trusted.issue());
  EXPECT_EQ(load(postgres.url(), trusted.file()), one);
  EXPECT_THAT(load(postgres.url(), other.file()), fails_with("verify failed"));
  EXPECT_THAT(load(from_afar(postgres.url())), fails_with("verify failed"));
  EXPECT_THAT(load(from_afar(postgres.url()), trusted.file()), fails_with("does not match"));
}

TEST_F(OriginTransport, MysqlIsVerified) {
  test::Mariadb mariadb;
  EXPECT_THAT(load(from_afar(mariadb.url())), fails_with("ssl=false"));
  EXPECT_EQ(load(from_afar(mariadb.url()) + "?ssl=false"), one);
  mariadb.use_tls(trusted.issue());
  EXPECT_EQ(load(mariadb.url(), trusted.file()), one);
  EXPECT_THAT(load(mariadb.url(), other.file()), fails_with("SSL"));
  EXPECT_THAT(load(from_afar(mariadb.url())), fails_with("SSL"));
  EXPECT_THAT(load(from_afar(mariadb.url()), trusted.file()), fails_with("SSL"));
}

TEST_F(OriginTransport, HttpsIsVerified) {
  const test::TempFolder site;
  site.write("1", "one");
  const auto own = trusted.issue();
  const uint16_t port = test::free_port();
  const std::string address = fmt::format("127.0.0.1:{}", port);
  test::Process server({.command = {"openssl", "s_server", "-WWW", "-accept", address, "-cert",
                                    own.cert, "-key", own.key},
                        .folder = site.path()});
  server.wait_for_port(port);
  const std::string url = "https://" + address + "/{id}";
  EXPECT_EQ(load(url, trusted.file()), one);
  EXPECT_THAT(load(url), fails_with("certificate"));
  EXPECT_THAT(load(from_afar(url), trusted.file()), fails_with("certificate"));
}

}  // namespace
}  // namespace seawall::proxy
