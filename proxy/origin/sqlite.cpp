#include "proxy/origin/sqlite.h"

#include <sqlite3.h>

#include <set>
#include <thread>
#include <vector>

#include "proxy/origin/text.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// How SQLite converts what it compares with a column; it follows from the declared type.
enum Affinity : unsigned { none, text, numeric, real };

Affinity affinity_of(const char* declared_type) {
  const std::string type = wire::lower(declared_type ? declared_type : "");
  const auto has = [&](std::string_view part) { return type.find(part) != std::string::npos; };
  if (has("int")) return numeric;
  if (has("char") || has("clob") || has("text")) return text;
  if (has("blob") || type.empty() || type == "any") return none;
  return has("real") || has("floa") || has("doub") ? real : numeric;
}

/// An id in one of SQLite's storage classes.
struct Candidate {
  size_t position;
  int storage;
};

/// A column without affinity converts nothing, so there an id is tried in every class.
std::vector<Candidate> candidates_for(std::span<const std::string> ids, unsigned affinity) {
  std::vector<Candidate> candidates;
  for (size_t position = 0; position < ids.size(); ++position) {
    candidates.push_back({position, SQLITE_TEXT});
    if (affinity != none) continue;
    candidates.push_back({position, SQLITE_BLOB});
    if (canonical_integer(ids[position])) candidates.push_back({position, SQLITE_INTEGER});
  }
  return candidates;
}

void bind(sqlite3_stmt* statement, int index, const std::string& id, int storage) {
  if (storage == SQLITE_INTEGER) {
    sqlite3_bind_int64(statement, index, std::stoll(id));
  } else if (storage == SQLITE_BLOB) {
    sqlite3_bind_blob64(statement, index, id.data(), id.size(), SQLITE_STATIC);
  } else {
    sqlite3_bind_text64(statement, index, id.data(), id.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
}

/// `spare` holds the text where SQLite's own, of 15 digits, would round a number.
Cell cell_of(sqlite3_stmt* statement, int column, std::string& spare) {
  const int storage = sqlite3_column_type(statement, column);
  const char* name = sqlite3_column_name(statement, column);
  if (storage == SQLITE_NULL) return {name, Cell::Kind::null};

  const double number = storage == SQLITE_FLOAT ? sqlite3_column_double(statement, column) : 0;
  const void* bytes = storage == SQLITE_BLOB ? sqlite3_column_blob(statement, column)
                                             : sqlite3_column_text(statement, column);
  std::string_view content(static_cast<const char*>(bytes),
                           sqlite3_column_bytes(statement, column));
  if (storage == SQLITE_FLOAT && wire::parse_double(content) != number) {
    content = spare = fmt::format("{}", number);
  }
  const bool is_number = storage == SQLITE_INTEGER || storage == SQLITE_FLOAT;
  return {name, is_number ? Cell::Kind::number : Cell::Kind::text, content};
}

/// In `SELECT id, *` SQLite calls the second id column "id:1"; this gives it its own name back.
std::vector<Cell> renamed(std::span<const Cell> cells) {
  const std::string_view id = cells[0].column;
  std::vector<Cell> row(cells.begin(), cells.end());
  for (Cell& cell : row) {
    if (cell.column.starts_with(id) && cell.column.substr(id.size()) == ":1") cell.column = id;
  }
  return row;
}

class SqliteConnection final : public SqlConnection {
 public:
  Status open(const std::filesystem::path& file) {
    sqlite3* database = nullptr;
    const int code = sqlite3_open_v2(file.c_str(), &database,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(database);
    if (code != SQLITE_OK) return fail("{}: {}", file.string(), sqlite3_errstr(code));

    constexpr int steps_between_checks = 2000;
    sqlite3_progress_handler(database, steps_between_checks, must_give_up, this);
    const auto wait_for_lock = [](void* self, int /*tries*/) -> int {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      return !must_give_up(self);
    };
    sqlite3_busy_handler(database, wait_for_lock, this);
    return {};
  }

  /// A file that was replaced would otherwise be read in its old state for ever.
  bool usable() override {
    int moved = 0;
    sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved == 0;
  }

  Result<RowsQuery> describe(std::string from, const Deadline& deadline) override {
    const Statement all = TRY(prepare(fmt::format("SELECT * FROM {} LIMIT 0", from), deadline));
    // Only running it notices a schema that has changed since this connection last read it.
    TRY(run(all, skip_row));
    const Affinity affinity = affinity_of(sqlite3_column_decltype(all.get(), 0));
    RowsQuery rows{.from = std::move(from),
                   .id = "r." + in_quotes(sqlite3_column_name(all.get(), 0), '"'),
                   .native_id_type = affinity,
                   .columns = static_cast<size_t>(sqlite3_column_count(all.get()))};

    // A UNION drops what the collation of its first part takes for equal.
    size_t spellings = 0;
    TRY(stream(
        fmt::format("SELECT {} FROM {} WHERE 0 UNION VALUES ('a'), ('A'), ('a ')", rows.id,
                    rows.from),
        [&](std::span<const Cell> /*cells*/) { return ++spellings; }, deadline));
    if (spellings == 3 && affinity != real) {
      rows.id_type = affinity == text ? IdType::bytes : IdType::integer;
    }
    return rows;
  }

  Status match(const RowsQuery& rows, const std::string& columns, std::span<const std::string> ids,
               const OnMatch& on_match, const Deadline& deadline) override {
    const std::vector<Candidate> candidates = candidates_for(ids, rows.native_id_type);
    std::string list = "?";
    std::string numbered = "(0,?)";
    for (size_t i = 1; i < candidates.size(); ++i) {
      list += ",?";
      numbered += fmt::format(",({},?)", i);
    }
    // IN reaches an index even inside a view, and without one scans only once. The join then lets
    // the database say which id each row matched.
    const std::string sql = fmt::format(
        "WITH seawall_found AS MATERIALIZED (SELECT {0} FROM {1} WHERE {2} IN ({3})) "
        "SELECT wanted.column1, r.* FROM (VALUES {4}) AS wanted "
        "JOIN seawall_found AS r ON {2} = wanted.column2",
        columns, rows.from, rows.id, list, numbered);
    const Statement statement = TRY(prepare(sql, deadline));
    for (size_t i = 0; i < 2 * candidates.size(); ++i) {
      const Candidate& candidate = candidates[i % candidates.size()];
      bind(statement.get(), static_cast<int>(i + 1), ids[candidate.position], candidate.storage);
    }

    // Two candidates of one id may match the same row; only the first that matches counts.
    std::vector<int> matching_storage(ids.size());
    return run(statement, [&](std::span<const Cell> cells) {
      const Candidate& candidate = candidates[sqlite3_column_int(statement.get(), 0)];
      int& storage = matching_storage[candidate.position];
      if (storage == 0) storage = candidate.storage;
      if (storage == candidate.storage) on_match(candidate.position, renamed(cells.subspan(1)));
      return true;
    });
  }

  Status stream(const std::string& sql, const OnRow& on_row, const Deadline& deadline) override {
    const Statement statement = TRY(prepare(sql, deadline));
    return run(statement, on_row);
  }

  Result<bool> lookup_scans(const RowsQuery& rows, const Deadline& deadline) override {
    // Scanning what a subquery has produced is harmless.
    std::set<std::string, std::less<>> produced = {"CONSTANT ROW"};
    bool scans = false;
    const auto on_step = [&](std::span<const Cell> cells) {
      const std::string_view step = cells.back().text;
      const std::string_view subject = step.substr(step.find(' ') + 1);
      if (step.starts_with("CO-ROUTINE ") || step.starts_with("MATERIALIZE ")) {
        produced.emplace(subject);
      }
      scans |= step.starts_with("SCAN ") && !produced.contains(subject);
      return true;
    };
    TRY(stream(fmt::format("EXPLAIN QUERY PLAN SELECT * FROM {} WHERE {} = ?", rows.from, rows.id),
               on_step, deadline));
    return scans;
  }

 private:
  static int must_give_up(void* self) {
    return static_cast<SqliteConnection*>(self)->deadline_->passed();
  }

  Error last_error() const {
    const bool interrupted = sqlite3_errcode(database_.get()) == SQLITE_INTERRUPT;
    return interrupted ? deadline_->error() : Error(sqlite3_errmsg(database_.get()));
  }

  Result<Statement> prepare(const std::string& sql, const Deadline& deadline) {
    deadline_ = &deadline;
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
      return last_error();
    }
    if (!statement) return fail("the query is empty");
    return Statement(statement, sqlite3_finalize);
  }

  Status run(const Statement& statement, const OnRow& on_row) {
    std::vector<Cell> cells;
    std::vector<std::string> spares;
    int code = 0;
    while ((code = sqlite3_step(statement.get())) == SQLITE_ROW) {
      const int count = sqlite3_column_count(statement.get());
      cells.resize(count);
      spares.resize(count);
      for (int i = 0; i < count; ++i) cells[i] = cell_of(statement.get(), i, spares[i]);
      if (!on_row(cells)) return {};
    }
    return code == SQLITE_DONE ? Status() : last_error();
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  const Deadline* deadline_ = nullptr;
};

}  // namespace

SqlConnector sqlite_connector(const std::filesystem::path& file) {
  return [file](const Deadline& /*deadline*/) -> Result<std::unique_ptr<SqlConnection>> {
    auto connection = std::make_unique<SqliteConnection>();
    TRY(connection->open(file));
    return connection;
  };
}

}  // namespace seawall::proxy
