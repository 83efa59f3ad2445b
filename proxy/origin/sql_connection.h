#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "proxy/origin/deadline.h"
#include "proxy/origin/id_type.h"

namespace seawall::proxy {

/// One value of a result row, valid only during the callback that is given it.
struct Cell {
  enum class Kind { null, text, number, boolean, json };
  std::string_view column;
  Kind kind;
  std::string_view text;  ///< A boolean is "true" or "false".
};

/// What a driver has learnt of a `rows` query.
struct RowsQuery {
  /// The query as an item of a FROM clause, named `r`.
  std::string from;
  /// The id column, in SQL.
  std::string id;
  IdType id_type = IdType::inexact;
  /// The driver's own code for the id column's type.
  unsigned native_id_type = 0;
  size_t columns = 0;
};

/// What differs between SQL databases. One thread uses a connection at a time.
class SqlConnection {
 public:
  /// A row matched the id at `position` of the batch. `cells[0]` is the id as the row has it.
  using OnMatch = std::function<void(size_t position, std::span<const Cell> cells)>;
  /// Returns false to end the query early.
  using OnRow = std::function<bool(std::span<const Cell> cells)>;

  virtual ~SqlConnection() = default;

  /// False once it is known to be broken.
  virtual bool usable() = 0;
  virtual Result<RowsQuery> describe(std::string from, const Deadline& deadline) = 0;
  /// Selects `columns`, the id first, of the rows with the given ids.
  virtual Status match(const RowsQuery& rows, const std::string& columns,
                       std::span<const std::string> ids, const OnMatch& on_match,
                       const Deadline& deadline) = 0;
  /// Runs one statement and holds only a row of its result at a time.
  virtual Status stream(const std::string& sql, const OnRow& on_row, const Deadline& deadline) = 0;
  virtual Result<bool> lookup_scans(const RowsQuery& rows, const Deadline& deadline) = 0;
};

using SqlConnector = std::function<Result<std::unique_ptr<SqlConnection>>(const Deadline&)>;

}  // namespace seawall::proxy
