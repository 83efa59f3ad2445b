#pragma once

#include <map>
#include <optional>

#include "proxy/origin/origin.h"
#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

/// An origin's operations, run synchronously on one connection of any SQL driver. It connects when
/// first used, and again when the connection has broken.
class SqlSession {
 public:
  explicit SqlSession(SqlConnector connect) : connect_(std::move(connect)) {}

  /// Without a `shape`, only looks the ids up.
  Result<std::vector<Row>> fetch(const std::string& rows, std::optional<RowShape> shape,
                                 std::span<const std::string> ids, const Deadline& deadline);
  Result<size_t> list_ids(const std::string& rows, const Origin::IdSink& sink, Deadline& deadline);
  Result<size_t> query_ids(const std::string& query, const Origin::IdSink& sink,
                           Deadline& deadline);
  Result<RowsInfo> inspect(const std::string& rows, const Deadline& deadline);
  void disconnect() { connection_.reset(); }

 private:
  Status connect(const Deadline& deadline);
  Result<RowsQuery> describe(const std::string& rows, const Deadline& deadline);
  Result<std::vector<Row>> fetch_once(const std::string& rows, std::optional<RowShape> shape,
                                      std::span<const std::string> ids, const Deadline& deadline);

  SqlConnector connect_;
  std::unique_ptr<SqlConnection> connection_;
  /// What `fetch` knows of each rule's query.
  std::map<std::string, RowsQuery> described_;
};

}  // namespace seawall::proxy
