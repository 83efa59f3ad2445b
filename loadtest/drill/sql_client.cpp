#include "loadtest/drill/sql_client.h"

#include "loadtest/harness/database.h"
#include "loadtest/harness/failure.h"
#include "loadtest/harness/wait.h"
#include "proxy/origin/mysql.h"
#include "proxy/origin/mysql_link.h"
#include "proxy/origin/postgres.h"
#include "proxy/origin/postgres_link.h"

namespace seawall::loadtest {
namespace {

proxy::Deadline in_good_time() { return {patience, {}}; }

template <class Outcome>
auto checked(Outcome outcome) {
  if (!outcome.ok()) throw failure("the database: {}", outcome.message());
  return outcome.take();
}

template <class Link, class Address, class NoParameters>
SqlClient connect_server(const Address& address, NoParameters none) {
  const auto link = std::make_shared<Link>();
  checked(link->open(address, in_good_time()));
  return [link, none](const std::string& sql) {
    std::optional<std::string> first;
    const auto keep_first = [&first](std::span<const proxy::Cell> row) {
      if (!first) first = row[0].text;
      return true;
    };
    checked(link->query(sql, none, keep_first, in_good_time()));
    return first;
  };
}

}  // namespace

SqlClient connect_sql(const std::string& url) {
  if (proxy::is_postgres_url(url)) {
    return connect_server<proxy::PostgresLink>(url, std::nullopt);
  }
  if (proxy::is_mysql_url(url)) {
    return connect_server<proxy::MysqlLink>(checked(proxy::parse_mysql_url(url)),
                                            std::span<const proxy::MysqlLink::Parameter>());
  }
  if (!url.starts_with("sqlite:"))
    throw failure("a database is postgresql://, mysql:// or sqlite:");
  const auto database = std::make_shared<Database>(url.substr(url.find(':') + 1));
  return [database](const std::string& sql) { return database->run(sql); };
}

}  // namespace seawall::loadtest
