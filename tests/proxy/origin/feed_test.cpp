#include "proxy/origin/feed.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <mutex>

#include "proxy/origin/feed/binlog_rows.h"
#include "proxy/origin/feed/pgoutput.h"
#include "tests/support/mariadb.h"
#include "tests/support/postgres.h"

namespace seawall::proxy {
namespace {

using test::wait_until;
using testing::HasSubstr;
using Clock = std::chrono::steady_clock;

/// Writes down what a feed says: "+1 ~1 -1 *" for the four kinds of change.
class Recorder final : public FeedListener {
 public:
  Recorder(const std::string& url, const FeedOptions& options)
      : feed_(open_feed({.name = "shop", .url = url}, options, *this).take()) {}

  /// All since the last call, once the feed has caught up with this moment.
  std::string take() {
    const auto now = Clock::now();
    if (!wait_until([&] { return current_.load() >= now; })) throw std::runtime_error(trouble());
    const std::lock_guard lock(mutex_);
    return std::exchange(text_, "");
  }
  /// The first reason for which it is not following.
  std::string trouble() {
    EXPECT_TRUE(wait_until([&] { return has_trouble_.load(); }));
    const std::lock_guard lock(mutex_);
    return trouble_;
  }
  bool all_visible() const { return visible_ == serial_; }
  bool has_changes() const { return serial_ > 0; }

  std::atomic<bool> applies = true;

 private:
  void following(bool gap) override { note(gap ? "gap" : "resumed"); }
  void lost(const std::string& why) override {
    const std::lock_guard lock(mutex_);
    if (!has_trouble_) trouble_ = why;
    has_trouble_ = true;
  }
  void changed(std::span<const RowChange> changes, uint64_t serial) override {
    for (const RowChange& change : changes) note("+~-*"[static_cast<int>(change.kind)] + change.id);
    serial_ = serial;
  }
  void visible(uint64_t serial) override { visible_ = serial; }
  void current(Clock::time_point time) override { current_ = time; }
  uint64_t applied() const override { return applies ? serial_.load() : 0; }

  void note(const std::string& word) {
    const std::lock_guard lock(mutex_);
    text_ += (text_.empty() ? "" : " ") + word;
  }

  std::mutex mutex_;
  std::string text_;
  std::string trouble_;
  std::atomic<bool> has_trouble_ = false;
  std::atomic<uint64_t> serial_ = 0;
  std::atomic<uint64_t> visible_ = 0;
  std::atomic<Clock::time_point> current_;
  std::unique_ptr<Feed> feed_;
};

template <class Server>
class FeedTest : public testing::Test {
 protected:
  static constexpr bool is_postgres = std::is_same_v<Server, test::Postgres>;

  FeedTest() {
    if (is_postgres) server.run("CREATE PUBLICATION seawall FOR ALL TABLES");
  }
  Recorder follow(const std::string& table, const std::string& slot = "") {
    return {server.url(), {.table = table, .id = "id", .publication = "seawall", .slot = slot}};
  }

  Server server;
};
using Servers = testing::Types<test::Postgres, test::Mariadb>;
TYPED_TEST_SUITE(FeedTest, Servers);

TYPED_TEST(FeedTest, ReportsCommittedChangesOfItsTableThroughARestart) {
  this->server.run(
      "CREATE TABLE product (body text, id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY "
      "KEY)");
  Recorder feed = this->follow("product");
  EXPECT_EQ(feed.take(), "gap");
  this->server.run(
      "INSERT INTO product VALUES ('a', 1), (NULL, -2); INSERT INTO other VALUES (9);"
      "UPDATE product SET body = 'b' WHERE id = 1; UPDATE product SET id = 3 WHERE id = -2;"
      "DELETE FROM product WHERE id = 1");
  this->server.run("BEGIN; INSERT INTO product VALUES ('never', 4); ROLLBACK");
  this->server.run("TRUNCATE other; TRUNCATE product");
  EXPECT_EQ(feed.take(), "+1 +-2 ~1 --2 +3 -1 *");
  EXPECT_TRUE(wait_until([&] { return feed.all_visible(); }));
  this->server.stop();
  EXPECT_THAT(feed.trouble(), testing::StartsWith("origin shop: "));
  this->server.start();
  EXPECT_EQ(feed.take(), "gap");
  this->server.run("ALTER TABLE product DROP COLUMN body");
  feed.take();
  this->server.run("INSERT INTO product VALUES (5)");
  EXPECT_EQ(feed.take(), "+5");
}

TYPED_TEST(FeedTest, GivesEachKindOfIdAsSelectWould) {
  const bool postgres = this->is_postgres;
  const std::pair<std::string, std::string> ids[] = {
      {"varchar(300)", "é a"},
      {"uuid", "123e4567-e89b-12d3-a456-426614174000"},
      {postgres ? "bytea" : "varbinary(9)", "abc"},
      {postgres ? "text" : "char(9) CHARACTER SET latin1", "é"},
      {postgres ? "bigint" : "bigint unsigned", postgres ? "-9000000000" : "18446744073709551615"}};
  for (const auto& [type, id] : ids) {
    this->server.run(
        fmt::format("DROP TABLE IF EXISTS t; CREATE TABLE t (id {} PRIMARY KEY)", type));
    Recorder feed = this->follow("t");
    feed.take();
    this->server.run(fmt::format("INSERT INTO t VALUES ('{}')", id));
    EXPECT_EQ(feed.take(), "+" + id) << type;
  }
}

using PostgresFeed = FeedTest<test::Postgres>;

TEST_F(PostgresFeed, NamesWhatIsNotSetUp) {
  server.run("CREATE TABLE t (id int, code int PRIMARY KEY); CREATE PUBLICATION empty");
  EXPECT_THAT(follow("t").trouble(), HasSubstr("REPLICA IDENTITY"));
  EXPECT_THAT(Recorder(server.url(), {"t", "code", "none"}).trouble(),
              HasSubstr("CREATE PUBLICATION"));
  EXPECT_THAT(Recorder(server.url(), {"t", "code", "empty"}).trouble(), HasSubstr("ADD TABLE t"));
  EXPECT_THAT(follow("nowhere").trouble(), HasSubstr("nowhere"));
}

TEST_F(PostgresFeed, OnlyADurableSlotOutlivesItAndRepeatsWhatWasNotApplied) {
  server.run("CREATE TABLE t (id int PRIMARY KEY)");
  follow("t").take();
  {
    Recorder feed = follow("t", "kept");
    feed.applies = false;
    feed.take();
    server.run("INSERT INTO t VALUES (1)");
    EXPECT_EQ(feed.take(), "+1");
  }
  server.run("INSERT INTO t VALUES (2)");
  EXPECT_EQ(follow("t", "kept").take(), "resumed +1 +2");
  EXPECT_TRUE(wait_until(
      [&] { return server.run("SELECT slot_name FROM pg_replication_slots") == "kept"; }));
}

TEST_F(PostgresFeed, AChangeBehindASynchronousStandbyIsNotVisibleYet) {
  server.run("CREATE TABLE t (id int PRIMARY KEY)");
  Recorder feed = follow("t");
  feed.take();
  const auto set_standbys = [&](const std::string& names) {
    server.run("ALTER SYSTEM SET synchronous_standby_names = '" + names + "'");
    server.run("SELECT pg_reload_conf()");
  };
  set_standbys("missing");
  server.run("CHECKPOINT");  // The checkpointer is who turns the waiting on.
  const std::jthread writer([&] { server.run("INSERT INTO t VALUES (1)"); });
  EXPECT_TRUE(wait_until([&] { return feed.has_changes(); }));
  EXPECT_EQ(feed.take(), "+1");
  EXPECT_FALSE(feed.all_visible());
  set_standbys("");
  EXPECT_TRUE(wait_until([&] { return feed.all_visible(); }));
}

using MysqlFeed = FeedTest<test::Mariadb>;

TEST_F(MysqlFeed, NamesWhatIsNotSetUp) {
  server.run(
      "CREATE TABLE t (id int PRIMARY KEY); CREATE USER plain; GRANT SELECT, BINLOG MONITOR ON *.* "
      "TO plain");
  EXPECT_THAT(Recorder(fmt::format("mysql://plain@127.0.0.1:{}/shop", server.port()), {"t", "id"})
                  .trouble(),
              HasSubstr("REPLICATION SLAVE"));
  server.run("SET GLOBAL binlog_format = 'MIXED'");
  EXPECT_THAT(follow("t").trouble(), HasSubstr("binlog_format = 'ROW'"));
}

TEST_F(MysqlFeed, FindsTheIdBehindColumnsOfEveryTypeAndAcrossLogFiles) {
  server.run(
      "CREATE TABLE t (a tinyint, b mediumint, c float, d decimal(23,11), e date, f time(3), "
      "g datetime(6), h timestamp(1) NULL, i year, j bit(9), k char(200), l enum('x'), m set('y'), "
      "n mediumblob, o json, p point, q varchar(9) COMPRESSED, r inet6, id mediumint PRIMARY KEY)");
  Recorder feed = follow("shop.t");
  feed.take();
  const std::string values =
      "1, 2, 3, 4.5, NOW(), NOW(), NOW(), NOW(), 2000, 5, 'k', 'x', 'y', 'n', '[]', POINT(1, 2), "
      "'q', '::1'";
  server.run(
      fmt::format("SET sql_mode = ''; INSERT INTO t VALUES ({0}, -7), ({0}, 8); FLUSH BINARY LOGS;"
                  "SET binlog_row_image = 'MINIMAL'; UPDATE t SET a = 9 WHERE id = 8;"
                  "SET binlog_format = 'STATEMENT'; DELETE FROM t WHERE id = 8",
                  values));
  EXPECT_EQ(feed.take(), "+-7 +8 ~8 *");
}

RC_GTEST_PROP(FeedDecoders, NeverReadPastAMessage, (const std::string& bytes)) {
  ChangeLog::Piece piece;
  const char kind = *rc::gen::element('R', 'I', 'U', 'D', 'T');
  std::ignore = PgOutput(0, "id").decode(
      "w" + std::string(24, '\0') + kind + std::string(4, '\0') + bytes, piece);
  RC_ASSERT(piece.changes.size() <= bytes.size());
  const auto rows = BinlogRows::describe("\x03\x0f\xfc", std::string_view("\x09\x00\x04", 3));
  for (ByteReader in(bytes); in.more();)
    RC_ASSERT(rows->read(in, "\x07", 2).value_or("").size() < bytes.size());
}

}  // namespace
}  // namespace seawall::proxy
