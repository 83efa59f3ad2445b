#include "tests/proxy/origin/probe.h"
#include "tests/support/servers.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

class SqliteTest : public testing::Test {
 protected:
  void run(const std::string& sql) const { test::Database(file).run(sql); }

  const test::TempFolder folder;
  const std::string file = folder / "shop.db";
  const std::string rows = "SELECT id, body FROM t";
  Probe origin{"sqlite:" + file};
};

TEST_F(SqliteTest, FollowsAFileThatAppearsOrIsReplaced) {
  EXPECT_THAT(origin.load(rows, {"1"}), fails_with("shop.db: unable to open"));
  EXPECT_FALSE(std::filesystem::exists(file));
  for (const std::string body : {"old", "new"}) {
    test::Database(folder / "next.db").run("CREATE TABLE t AS SELECT 1 id, '" + body + "' body");
    std::filesystem::rename(folder / "next.db", file);
    EXPECT_EQ(origin.load(rows, {"1"}), Strings{body});
  }
}

TEST_F(SqliteTest, KnowsACaseBlindCollation) {
  run("CREATE TABLE t (id text PRIMARY KEY COLLATE NOCASE, body); INSERT INTO t VALUES ('Ann', 1)");
  EXPECT_EQ(origin.inspect(rows).id_type, IdType::inexact);
  EXPECT_EQ(origin.inspect("SELECT body COLLATE RTRIM FROM t").id_type, IdType::inexact);
  EXPECT_EQ(origin.load(rows, {"ann", "Ann", "Bob"}), (Strings{"~1", "1", "absent"}));
}

TEST_F(SqliteTest, FindsEveryListedIdOfAnUntypedColumn) {
  run("CREATE TABLE t (id, body); INSERT INTO t VALUES (1, 'a'), ('2', 'b'), (x'33', 'c')");
  EXPECT_EQ(origin.load(rows, {"1", "2", "3", "4"}), (Strings{"a", "b", "c", "absent"}));
  EXPECT_EQ(origin.load("SELECT CAST(id AS text), body FROM t", {"1"}), Strings{"a"});
}

TEST_F(SqliteTest, KeepsBytesAndDigits) {
  run("CREATE TABLE t AS SELECT 1 id, x'ff00' body, 0.1 + 0.2 sum");
  EXPECT_EQ(origin.load(rows, {"1"}), Strings{std::string("\xff\0", 2)});
  EXPECT_EQ(origin.load("SELECT id, sum FROM t", {"1"}), Strings{"0.30000000000000004"});
  EXPECT_THAT(origin.load("SELECT * FROM t", {"1"})[0], testing::HasSubstr("is not UTF-8"));
}

TEST_F(SqliteTest, GivesUpOnALockAndOnAnEndlessQuery) {
  test::Database writer(file);
  writer.run("CREATE TABLE t AS SELECT 1 id, 'a' body; BEGIN EXCLUSIVE");
  Probe hasty("sqlite:" + file, 300ms);
  EXPECT_THAT(hasty.load(rows, {"1"}), fails_with("locked"));
  writer.run("COMMIT");
  EXPECT_THAT(hasty.load("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
                         "SELECT i, i FROM n",
                         {"0"}),
              fails_with("no answer in 300 ms"));
  EXPECT_EQ(hasty.load(rows, {"1"}), Strings{"a"});
}

}  // namespace
}  // namespace seawall::proxy
