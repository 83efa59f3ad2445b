#pragma once

#include <mysql.h>

#include <optional>
#include <vector>

#include "proxy/origin/sql_connection.h"
#include "proxy/origin/url.h"

namespace seawall::proxy {

/// A mysql:// URL, checked.
Result<Url> parse_mysql_url(const std::string& text);

/// `name` in backquotes.
std::string mysql_name(std::string_view name);
/// The UUID that has these 16 bytes. Zeros at their end may be left out.
std::string unpacked_uuid(std::string_view bytes);

/// A libmariadb connection, to MariaDB or MySQL, that never blocks past a deadline. A query that is
/// given up is killed on the server, and takes the connection with it.
class MysqlLink {
 public:
  struct Column {
    std::string name;
    enum_field_types type = MYSQL_TYPE_NULL;
    unsigned flags = 0;
    bool is_uuid = false;
  };

  struct Parameter {
    /// MYSQL_TYPE_STRING for text, MYSQL_TYPE_BLOB for bytes, MYSQL_TYPE_LONGLONG for the digits of
    /// a signed or unsigned 64-bit integer.
    enum_field_types type = MYSQL_TYPE_STRING;
    std::string text;
  };

  /// Has every wait of the library on this thread end at `deadline`, while this object lives.
  class Patience {
   public:
    explicit Patience(const Deadline& deadline);
    ~Patience();
  };

  Status open(const Url& url, const Deadline& deadline);
  bool usable();
  MYSQL* handle() const { return connection_.get(); }

  /// Runs one prepared statement, holding a row at a time, and gives its columns.
  Result<std::vector<Column>> query(const std::string& sql, std::span<const Parameter> parameters,
                                    const SqlConnection::OnRow& on_row, const Deadline& deadline);
  /// The last row of a small result, with NULL as empty; empty if there is no row.
  Result<std::vector<std::string>> row(const std::string& sql, const Deadline& deadline,
                                       std::span<const Parameter> parameters = {});

 private:
  Result<std::vector<Column>> run(MYSQL_STMT* statement, const std::string& sql,
                                  std::span<const Parameter> parameters,
                                  const SqlConnection::OnRow& on_row, bool& finished);
  void abandon();

  Url url_;
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> connection_{nullptr, mysql_close};
};

}  // namespace seawall::proxy
