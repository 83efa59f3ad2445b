#include "tests/proxy/origin/probe.h"
#include "tests/support/postgres.h"

namespace seawall::proxy {
namespace {

using namespace std::string_literals;

/// What every SQL origin must do alike.
class SqlOriginTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "postgres") postgres_.emplace();
    run("CREATE TABLE product (id integer PRIMARY KEY, body text, price real, shelf integer);"
        "INSERT INTO product VALUES (7, 'seven', 1.5, 1), (8, 'a \"b\"\n\\', NULL, 1),"
        "  (9, NULL, NULL, 2), (-1, '', 0, 3);"
        "CREATE TABLE word (id varchar(20) PRIMARY KEY, body text);"
        "INSERT INTO word VALUES ('007', 'bond'), ('a''b', 'quote'), ('{\"x\",\\}', 'braces'),"
        "  ('NULL', 'null'), ('', 'empty'), ('é', 'accent')");
    origin_.emplace(postgres_ ? postgres_->url() : "sqlite:" + (folder_ / "shop.db").string());
  }

  void run(const std::string& sql) {
    if (postgres_) {
      postgres_->run(sql);
    } else {
      test::Database(folder_ / "shop.db").run(sql);
    }
  }

  const std::string products = "SELECT id, body FROM product";
  const std::string words = "SELECT id, body FROM word";
  test::TempFolder folder_;
  std::optional<test::Postgres> postgres_;
  std::optional<Probe> origin_;
};
INSTANTIATE_TEST_SUITE_P(, SqlOriginTest, testing::Values("sqlite", "postgres"),
                         [](const auto& info) { return info.param; });

TEST_P(SqlOriginTest, AnswersEachIdOfABatchInOrder) {
  EXPECT_EQ(origin_->load(products, {"5", "7", "-1", "9", "7", "007", "+7"}),
            (Strings{"absent", "seven", "", "absent", "seven", "~seven", "~seven"}));
  EXPECT_EQ(origin_->lookup(products, {"5", "9", "007"}), (Strings{"absent", "", "~"}));
  EXPECT_EQ(origin_->load(products, {}), Strings{});
  EXPECT_EQ(origin_->load(products + " ;\n", {"7"}), Strings{"seven"});
  EXPECT_EQ(origin_->load(products + " -- all", {"7"}), Strings{"seven"});
}

TEST_P(SqlOriginTest, AnIdIsOnlyEverAValue) {
  for (const std::string& odd : {"x"s, ""s, "3000000000"s, "99999999999999999999"s, "\xff"s, "7\0"s,
                                 "7 OR 1=1"s, "7'); DROP TABLE product; --"s, "7,8"s}) {
    EXPECT_EQ(origin_->load(products, {odd, "7"}), (Strings{"absent", "seven"})) << odd;
  }
  EXPECT_EQ(
      origin_->load(words, {"7", "007", "a'b", "{\"x\",\\}", "NULL", "", "é", "\xe9", "007\0"s}),
      (Strings{"absent", "bond", "quote", "braces", "null", "empty", "accent", "absent",
               "absent"}));
}

TEST_P(SqlOriginTest, SeveralColumnsMakeJsonOrAHash) {
  const std::string rows = "SELECT id, id AS n, body, price FROM product";
  EXPECT_EQ(origin_->load(rows, {"7", "8"}),
            (Strings{R"({"n":7,"body":"seven","price":1.5})",
                     R"({"n":8,"body":"a \"b\"\u000a\\","price":null})"}));
  EXPECT_EQ(origin_->load(rows, {"7", "9"}, RowShape::hash),
            (Strings{"n=7 body=seven price=1.5 ", "n=9 "}));
  EXPECT_EQ(origin_->load("SELECT id, id, body FROM product", {"7"}),
            Strings{R"({"id":7,"body":"seven"})"});
}

TEST_P(SqlOriginTest, AnIdWithSeveralRowsFailsAlone) {
  EXPECT_EQ(origin_->load("SELECT shelf, id FROM product", {"1", "2"}),
            (Strings{"!origin shop: `rows` has several rows for this id", "9"}));
}

TEST_P(SqlOriginTest, ABadQueryFailsUntilItsTableExists) {
  EXPECT_THAT(origin_->load("SELECT id, body FROM later", {"1"}), fails_with("later"));
  EXPECT_THAT(origin_->query_ids("SELECT id FROM later"), fails_with("later"));
  run("CREATE TABLE later AS SELECT 1 AS id, 'one' AS body");
  EXPECT_EQ(origin_->load("SELECT id, body FROM later", {"1"}), Strings{"one"});
}

TEST_P(SqlOriginTest, InspectsTheIdColumnAndThePlan) {
  EXPECT_EQ(origin_->inspect(products).id_type, IdType::integer);
  EXPECT_EQ(origin_->inspect(words).id_type, IdType::bytes);
  EXPECT_EQ(origin_->inspect("SELECT * FROM product").value_columns, 3);
  EXPECT_FALSE(origin_->inspect(products).lookup_scans);
  EXPECT_FALSE(origin_->inspect(words).lookup_scans);
  EXPECT_FALSE(origin_->inspect("SELECT id, count(*) FROM product GROUP BY id").lookup_scans);
  EXPECT_TRUE(origin_->inspect("SELECT shelf, body FROM product").lookup_scans);
  EXPECT_TRUE(origin_->inspect("SELECT id + 1 FROM product").lookup_scans);
}

TEST_P(SqlOriginTest, StreamsIdsAndLoadsAFullBatch) {
  EXPECT_EQ(origin_->query_ids("SELECT id, body FROM product ORDER BY id DESC LIMIT 3;"),
            (Strings{"9", "8", "7"}));
  run("WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 20005) "
      "INSERT INTO product (id, body) SELECT i, 'p' FROM n");
  size_t seen = 0;
  EXPECT_EQ(*origin_->list_ids(products, [&](auto ids) { return seen += ids.size(); }), 20'000);
  EXPECT_EQ(seen, 20'000);
  EXPECT_EQ(*origin_->list_ids(products, [](auto /*ids*/) { return false; }), max_batch_ids);

  Strings ids;
  while (ids.size() < max_batch_ids) ids.push_back(std::to_string(10 + 7 * ids.size()));
  EXPECT_EQ(origin_->load(products, ids), Strings(max_batch_ids, "p"));
  EXPECT_EQ(origin_->origin().load_so_far().queries, 4);
  EXPECT_EQ(origin_->origin().load_so_far().peak_queries, 1);
}

}  // namespace
}  // namespace seawall::proxy
