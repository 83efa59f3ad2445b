#include "tests/support/postgres.h"

#include "proxy/origin/sql_origin.h"
#include "tests/proxy/origin/probe.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

class PostgresTest : public testing::Test {
 protected:
  const std::string one = "SELECT 1, 'one'";
  test::Postgres postgres;
  Probe origin{postgres.url()};
};

TEST_F(PostgresTest, MatchesIdsOfManyTypes) {
  const std::string uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
  const std::string uuids = "SELECT '" + uuid + "'::uuid, 'u'";
  EXPECT_EQ(origin.inspect(uuids).id_type, IdType::uuid);
  EXPECT_EQ(origin.load(uuids, {uuid, "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0ee"}),
            (Strings{"u", "~u", "absent"}));
  EXPECT_EQ(origin.load("SELECT 7::numeric, 'n'", {"7", "7.0", "x", "1-1"}),
            (Strings{"n", "~n", "absent", "absent"}));
  EXPECT_EQ(
      origin.load("SELECT date '2020-02-03', 'd'", {"no", "2020-02-03", "2020-02-30", "2020-2-3"}),
      (Strings{"absent", "d", "absent", "~d"}));
  EXPECT_EQ(origin.load("SELECT 'ab'::char(4), 'c'", {"ab", "abc"}), (Strings{"~c", "absent"}));
  EXPECT_EQ(origin.load(R"(SELECT '\xff'::bytea, '\xfe41'::bytea)", {"\xff", "\\"}),
            (Strings{"\xfe\x41", "absent"}));
}

TEST_F(PostgresTest, KnowsCaseBlindColumns) {
  postgres.run(
      "CREATE EXTENSION citext;"
      "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
      "CREATE TABLE t (a citext UNIQUE, b text COLLATE blind UNIQUE);"
      "INSERT INTO t VALUES ('Ann', 'Ann')");
  for (const std::string rows : {"SELECT a, 1 FROM t", "SELECT b, 1 FROM t"}) {
    EXPECT_EQ(origin.inspect(rows).id_type, IdType::inexact);
    EXPECT_FALSE(origin.inspect(rows).lookup_scans);
    EXPECT_EQ(origin.load(rows, {"ann", "Ann", "Bob"}), (Strings{"~1", "1", "absent"}));
  }
}

TEST_F(PostgresTest, NoticesThatTheIdColumnWasAltered) {
  postgres.run("CREATE TABLE t AS SELECT '7'::text AS id, 'seven' AS body");
  EXPECT_EQ(origin.load("TABLE t", {"007"}), Strings{"absent"});
  postgres.run("ALTER TABLE t ALTER id TYPE int USING id::int");
  EXPECT_EQ(origin.load("TABLE t", {"007"}), Strings{"~seven"});
}

TEST_F(PostgresTest, AReplacedOriginStillAnswersAndKeepsNoConnection) {
  const auto others = [&] {
    return std::stoi(
        postgres.run("SELECT count(*) FROM pg_stat_activity "
                     "WHERE backend_type = 'client backend' AND application_name <> 'psql'"));
  };
  ASSERT_EQ(origin.load(one, {"1"}), Strings{"one"});
  ASSERT_EQ(others(), 1);
  close_idle_connections(origin.origin());
  EXPECT_TRUE(test::wait_until([&] { return others() == 0; }));
  EXPECT_EQ(origin.load(one, {"1"}), Strings{"one"});
  EXPECT_TRUE(test::wait_until([&] { return others() == 0; }));
}

TEST_F(PostgresTest, JsonKeepsTypes) {
  EXPECT_EQ(origin.load("SELECT 1, true AS b, '[1]'::jsonb AS j, 'NaN'::float AS f", {"1"}),
            Strings{R"({"b":true,"j":[1],"f":"NaN"})"});
}

TEST_F(PostgresTest, AFaultOfTheQueryNeverPassesForAbsent) {
  EXPECT_THAT(origin.load("SELECT i, 1 / (i - 1) FROM generate_series(1, 2) i", {"1", "2"}),
              fails_with("division by zero"));
}

TEST_F(PostgresTest, ConnectsAgainAfterAnOutage) {
  postgres.stop();
  EXPECT_THAT(origin.load(one, {"1"}), fails_with("refused"));
  for (int restart = 0; restart < 2; ++restart) {
    postgres.start();
    EXPECT_EQ(origin.load(one, {"1"}), Strings{"one"});
    postgres.stop();
  }
}

TEST_F(PostgresTest, TimesOutOnAFrozenServer) {
  Probe hasty(postgres.url(), 300ms);
  const auto answers = [&] { return hasty.load(one, {"1"}) == Strings{"one"}; };
  ASSERT_TRUE(test::wait_until(answers));
  postgres.signal(SIGSTOP);
  EXPECT_THAT(hasty.load(one, {"1"}), fails_with("no answer in 300 ms")) << "while querying";
  EXPECT_THAT(hasty.load(one, {"1"}), fails_with("no answer in 300 ms")) << "while connecting";
  postgres.signal(SIGCONT);
  EXPECT_TRUE(test::wait_until(answers));
}

TEST_F(PostgresTest, CancelsAQueryThatTimedOut) {
  Probe hasty(postgres.url(), 500ms);
  EXPECT_THAT(hasty.load("SELECT 1, pg_sleep(600)::text", {"1"}), fails_with("no answer"));
  EXPECT_TRUE(test::wait_until([&] {
    return postgres.run("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") ==
           "0";
  }));
}

TEST_F(PostgresTest, AWrongPasswordIsNotShown) {
  Probe stranger(fmt::format("postgresql://app:hunter2@127.0.0.1:{}/postgres", postgres.port()));
  const Strings answer = stranger.load(one, {"1"});
  EXPECT_THAT(answer, fails_with("password authentication failed"));
  EXPECT_THAT(answer[0], Not(HasSubstr("hunter2")));
}

TEST(OriginUrl, ABadOneIsRefusedWithoutBeingShown) {
  for (const char* url :
       {"postgresql://app:x@hunter2@db/shop", "postgresql://app:hunter2/x@db/shop",
        "postgresql://app:hunter2%@db/shop", "postgresql://db/shop?hunter2=1",
        "oracle://app:hunter2@db", "sqlite:", ""}) {
    const Status status = check_origin_url(url);
    ASSERT_FALSE(status.ok()) << url;
    EXPECT_THAT(status.message(), Not(HasSubstr("hunter2")));
  }
  EXPECT_TRUE(check_origin_url("postgres://app:p%40ss@a:1,b:2/shop?sslmode=require").ok());
}

}  // namespace
}  // namespace seawall::proxy
