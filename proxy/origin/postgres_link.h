#pragma once

#include <libpq-fe.h>

#include <optional>
#include <vector>

#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

/// The numbers of PostgreSQL's built-in types, which never change.
namespace pg_type {
inline constexpr Oid boolean = 16, bytea = 17, int8 = 20, int2 = 21, int4 = 23, text = 25,
                     json = 114, float4 = 700, float8 = 701, varchar = 1043, numeric = 1700,
                     uuid = 2950, jsonb = 3802;
}  // namespace pg_type

/// The bytes that PostgreSQL writes as `text`.
std::string decode_bytea(const char* text);

/// A libpq connection that never blocks past a deadline, even on a frozen server. A query that is
/// given up is cancelled on the server, and takes the connection with it.
class PostgresLink {
 public:
  struct Column {
    std::string name;
    Oid type;
  };

  Status open(const std::string& url, const Deadline& deadline, bool for_replication = false);
  bool usable();
  void close() { connection_.reset(); }

  /// Runs `sql` and gives its columns. With a `parameter` it is one statement, and binds $1.
  Result<std::vector<Column>> query(const std::string& sql,
                                    const std::optional<std::string>& parameter,
                                    const SqlConnection::OnRow& on_row, const Deadline& deadline);
  /// Runs a replication command that starts a stream of messages, which both sides then send.
  Status start_stream(const std::string& command, const Deadline& deadline);
  /// The next message; empty if none comes within `Deadline::check_interval`.
  Result<std::string> receive();
  Status send(std::string_view message);

  /// Whether the last query failed over a value, such as text that is not of its type.
  bool failed_on_data() const { return failed_on_data_; }

 private:
  using Answer = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  Result<Answer> next_answer(const Deadline& deadline);
  Status wait(short events, const Deadline& deadline);
  Error lost();
  void abandon();

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  bool failed_on_data_ = false;
};

}  // namespace seawall::proxy
