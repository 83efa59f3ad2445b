#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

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

/// For a query that is run for its columns or its errors.
inline bool skip_row(std::span<const Cell> /*cells*/) { return true; }

/// Leaves the last row in `texts`, with NULL as empty.
inline SqlConnection::OnRow keep_last_row(std::vector<std::string>& texts) {
  return [&texts](std::span<const Cell> cells) {
    texts.clear();
    for (const Cell& cell : cells) texts.emplace_back(cell.text);
    return true;
  };
}

/// The distinct ids of a batch as a driver binds them, each with its places in the batch.
using Wanted = std::map<std::string, std::vector<size_t>, std::less<>>;

/// `spell` gives nothing for an id that the column cannot hold.
template <class Spell>
Wanted wanted_of(std::span<const std::string> ids, Spell spell) {
  Wanted wanted;
  for (size_t position = 0; position < ids.size(); ++position) {
    if (const auto id = spell(ids[position])) wanted[*id].push_back(position);
  }
  return wanted;
}

using SqlConnector = std::function<Result<std::unique_ptr<SqlConnection>>(const Deadline&)>;

}  // namespace seawall::proxy
