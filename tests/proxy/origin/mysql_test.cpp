#include "tests/proxy/origin/probe.h"
#include "tests/support/mariadb.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

class MysqlTest : public testing::Test {
 protected:
  /// A table with these ids, each of which is also its row's value; and the query of its rows.
  std::string table(const std::string& id_type, const Strings& ids) {
    const std::string name = "t" + std::to_string(++tables_);
    std::string sql = fmt::format("CREATE TABLE {} (id {} PRIMARY KEY, body text);", name, id_type);
    for (const auto& id : ids)
      sql += fmt::format("INSERT INTO {0} VALUES ('{1}', '{1}');", name, id);
    server_.run(sql);
    return "SELECT id, body FROM " + name;
  }

  test::Mariadb server_;
  Probe origin_{server_.url()};
  int tables_ = 0;
};

TEST_F(MysqlTest, NumbersMatchExactlyAndTextIsNeverANumber) {
  const std::string rows =
      table("bigint unsigned", {"0", "7", "18446744073709551615", "9007199254740993"});
  EXPECT_EQ(origin_.load(rows, {"abc", "", "7x", "007", "-1", "18446744073709551615",
                                "9007199254740992", "0"}),
            (Strings{"absent", "absent", "absent", "~7", "absent", "18446744073709551615", "absent",
                     "0"}));
  EXPECT_EQ(origin_.load(table("decimal(5,1)", {"0", "1.5"}), {"e", "-", "1.5", "1.50"}),
            (Strings{"absent", "absent", "1.5", "~1.5"}));
}

TEST_F(MysqlTest, TextMatchesByTheColumnsCollation) {
  const std::string blind = table("varchar(20)", {"a''b", "Ab", "é"});
  EXPECT_EQ(origin_.inspect(blind).id_type, IdType::inexact);
  EXPECT_EQ(origin_.load(blind, {"Ab", "aB", "a'b", "x' OR 1=1 -- ", "\xff", "é", "Ab\0x"s}),
            (Strings{"Ab", "~Ab", "a'b", "absent", "absent", "é", "absent"}));
  const std::string exact = table("varchar(20) COLLATE utf8mb4_nopad_bin", {"Ab"});
  EXPECT_EQ(origin_.inspect(exact).id_type, IdType::bytes);
  EXPECT_EQ(origin_.load(exact, {"Ab", "ab", "Ab "}), (Strings{"Ab", "absent", "absent"}));
  EXPECT_EQ(origin_.load(table("varchar(9) CHARACTER SET latin1", {"é", "?"}), {"😀", "é"}),
            (Strings{"absent", "é"}));
  EXPECT_EQ(origin_.load(table("varbinary(9)", {"a"}), {"\xff", "a", "A"}),
            (Strings{"absent", "a", "absent"}));
}

TEST_F(MysqlTest, SixteenBytesAreAUuid) {
  const std::string id = "61626364-6566-6768-696a-6b6c6d6e6f70";
  const std::string bytes = "abcdefghijklmnop";
  const std::string rows = table("binary(16)", {bytes});
  EXPECT_EQ(origin_.inspect(rows).id_type, IdType::uuid);
  EXPECT_FALSE(origin_.inspect(rows).lookup_scans);
  EXPECT_EQ(origin_.load(rows, {id, bytes, "nope"}), (Strings{bytes, "~" + bytes, "absent"}));
}

TEST_F(MysqlTest, UuidsMatchInAnySpelling) {
  const std::string id = "123e4567-e89b-12d3-a456-426614174000";
  const std::string rows = table("uuid", {id});
  EXPECT_EQ(origin_.inspect(rows).id_type, IdType::uuid);
  EXPECT_FALSE(origin_.inspect(rows).lookup_scans);
  EXPECT_EQ(origin_.load(rows, {id, "123E4567E89B12D3A456426614174000", "nope"}),
            (Strings{id, "~" + id, "absent"}));
}

TEST_F(MysqlTest, ColumnsKeepTheirTypesAndLongValuesComeWhole) {
  server_.run(
      "CREATE TABLE p (id int PRIMARY KEY, price double, tags json, made date, note text);"
      "INSERT INTO p VALUES (1, 1.5, '[1]', '2020-01-02', NULL), (2, 0, NULL, NULL, REPEAT('x', "
      "60000))");
  EXPECT_EQ(origin_.load("SELECT * FROM p", {"1"}),
            Strings{R"({"price":1.5,"tags":[1],"made":"2020-01-02","note":null})"});
  EXPECT_EQ(origin_.load("SELECT id, price, note FROM p", {"1"}, RowShape::hash),
            Strings{"price=1.5 "});
  EXPECT_EQ(origin_.load("SELECT id, note FROM p;", {"2", "1"}),
            (Strings{std::string(60'000, 'x'), "absent"}));
  EXPECT_FALSE(origin_.inspect("SELECT * FROM p").lookup_scans);
  EXPECT_TRUE(origin_.inspect("SELECT price, note FROM p").lookup_scans);
}

TEST_F(MysqlTest, StreamsIdsAndSeesNewRowsWhateverTheServersDefault) {
  server_.run("SET GLOBAL autocommit = 0");
  const std::string rows = table("int", {});
  EXPECT_EQ(origin_.load(rows, {"5"}), Strings{"absent"});
  server_.run("INSERT INTO t1 SELECT seq, 'p' FROM seq_1_to_20000; COMMIT");
  EXPECT_EQ(*origin_.list_ids(rows, [](auto) { return true; }), 20'000);
  EXPECT_EQ(*origin_.list_ids(rows, [](auto) { return false; }), max_batch_ids);
  EXPECT_EQ(origin_.load(rows, {"5"}), Strings{"p"});
}

TEST_F(MysqlTest, GivesUpOnASlowOrFrozenServerAndRecoversFromARestart) {
  const std::string rows = table("int", {"1"});
  Probe hasty(server_.url(), 300ms);
  EXPECT_THAT(hasty.load("SELECT id, SLEEP(600) FROM t1", {"1"}),
              fails_with("no answer in 300 ms"));
  EXPECT_TRUE(test::wait_until([&] {
    return server_.run(
               "SELECT count(*) FROM information_schema.processlist WHERE state = 'User sleep'") ==
           "0";
  }));
  server_.signal(SIGSTOP);
  EXPECT_THAT(hasty.load(rows, {"1"}), fails_with("no answer in 300 ms"));
  server_.signal(SIGCONT);
  EXPECT_EQ(origin_.load(rows, {"1"}), Strings{"1"});
  server_.stop();
  EXPECT_THAT(origin_.load(rows, {"1"}), fails_with("connect"));
  server_.start();
  EXPECT_EQ(origin_.load(rows, {"1"}), Strings{"1"});
}

TEST(MysqlUrl, AMistakeIsRefusedWithoutShowingThePassword) {
  EXPECT_TRUE(check_origin_url("mysql://app:p%40ss@[::1]:3306/shop?ssl=true").ok());
  for (const auto* url : {"mysql://app:se@cret@host/shop", "mysql://app:1/secret@host/shop",
                          "mysql://app:secret@host/shop?tls=1"}) {
    const Status status = check_origin_url(url);
    ASSERT_FALSE(status.ok()) << url;
    EXPECT_THAT(status.message(), Not(testing::HasSubstr("cret")));
  }
}

}  // namespace
}  // namespace seawall::proxy
