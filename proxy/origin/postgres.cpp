#include "proxy/origin/postgres.h"

#include <boost/algorithm/hex.hpp>

#include "proxy/origin/postgres_link.h"
#include "proxy/origin/text.h"
#include "wire/numbers.h"

namespace seawall::proxy {
namespace {

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Empty if the id column surely cannot hold `id`.
std::optional<std::string> spelling_for(const RowsQuery& rows, const std::string& id) {
  if (rows.id_type == IdType::integer) return canonical_integer(id);
  if (rows.id_type == IdType::uuid) return canonical_uuid(id);
  if (rows.native_id_type == pg_type::bytea) return id;
  if (rows.native_id_type == pg_type::numeric && !looks_numeric(id)) return std::nullopt;
  return is_utf8(id) && id.find('\0') == std::string::npos ? std::optional(id) : std::nullopt;
}

std::string array_of(const RowsQuery& rows, Wanted::iterator first, Wanted::iterator last) {
  std::string items;
  for (; first != last; ++first) {
    const std::string& id = first->first;
    if (!items.empty()) items += ',';
    items += in_quotes(
        rows.native_id_type == pg_type::bytea ? "\\x" + boost::algorithm::hex(id) : id, '\\');
  }
  return '{' + items + '}';
}

/// The server infers the type of $1 from the column. Integers are widened, which an index allows,
/// so that an id too large for the column matches nothing.
std::string filtered(const RowsQuery& rows) {
  return fmt::format("{} WHERE {} = ANY($1{})", rows.from, rows.id,
                     rows.id_type == IdType::integer ? "::int8[]" : "");
}

class PostgresConnection final : public SqlConnection {
 public:
  explicit PostgresConnection(PostgresLink link) : link_(std::move(link)) {}

  bool usable() override { return link_.usable(); }

  Result<RowsQuery> describe(std::string from, const Deadline& deadline) override {
    from += "(seawall_id)";
    const auto columns =
        TRY(link_.query(fmt::format("SELECT * FROM {} LIMIT 0", from), {}, skip_row, deadline));
    if (columns.empty()) return fail("`rows` selects no id");
    RowsQuery rows{.from = std::move(from),
                   .id = "r.seawall_id",
                   .native_id_type = columns[0].type,
                   .columns = columns.size()};
    rows.id_type = TRY(id_type_of(rows, deadline));
    return rows;
  }

  Status match(const RowsQuery& rows, const std::string& columns, std::span<const std::string> ids,
               const OnMatch& on_match, const Deadline& deadline) override {
    Wanted wanted = wanted_of(ids, [&](const std::string& id) { return spelling_for(rows, id); });
    // Ids are bound before any row comes, so a batch that fails over one has matched nothing yet.
    Status status = select(rows, columns, wanted, on_match, deadline);
    if (status.ok() || !link_.failed_on_data()) return status;

    const size_t asked = wanted.size();
    TRY(try_binding(rows, "{}", deadline));
    TRY(drop_unbindable(rows, wanted, wanted.begin(), wanted.end(), deadline));
    if (wanted.size() == asked) return status;
    return select(rows, columns, wanted, on_match, deadline);
  }

  Status stream(const std::string& sql, const OnRow& on_row, const Deadline& deadline) override {
    TRY(link_.query(sql, {}, on_row, deadline));
    return {};
  }

  Result<bool> lookup_scans(const RowsQuery& rows, const Deadline& deadline) override {
    // A small table is scanned by choice; what matters is whether the planner has another way.
    const std::string sql = fmt::format(
        "SET LOCAL enable_seqscan = off; SET LOCAL plan_cache_mode = force_generic_plan; "
        "PREPARE seawall_lookup AS SELECT * FROM {}; EXPLAIN EXECUTE seawall_lookup(NULL); "
        "DEALLOCATE seawall_lookup",
        filtered(rows));
    int unbounded_scans = 0;
    const auto on_step = [&](std::span<const Cell> cells) {
      const std::string_view step = cells[0].text;
      unbounded_scans +=
          has(step, "Seq Scan") || has(step, "Index Scan") || has(step, "Index Only Scan");
      unbounded_scans -= has(step, "Index Cond:");
      return true;
    };
    Status status = stream(sql, on_step, deadline);
    if (status.ok()) return unbounded_scans > 0;
    link_.close();  // It may still have the prepared statement.
    return status.take_error();
  }

 private:
  Result<IdType> id_type_of(const RowsQuery& rows, const Deadline& deadline) {
    switch (rows.native_id_type) {
      case pg_type::int2:
      case pg_type::int4:
      case pg_type::int8: return IdType::integer;
      case pg_type::uuid: return IdType::uuid;
      case pg_type::bytea: return IdType::bytes;
      case pg_type::text:
      case pg_type::varchar: break;
      default: return IdType::inexact;
    }
    IdType type = IdType::inexact;
    const auto on_exact = [&](std::span<const Cell> /*cells*/) {
      type = IdType::bytes;
      return true;
    };
    TRY(stream(fmt::format("SELECT 1 FROM pg_collation WHERE collisdeterministic AND oid = "
                           "pg_collation_for((SELECT {} FROM {} LIMIT 0))::regcollation",
                           rows.id, rows.from),
               on_exact, deadline));
    return type;
  }

  Status select(const RowsQuery& rows, const std::string& columns, Wanted& wanted,
                const OnMatch& on_match, const Deadline& deadline) {
    if (wanted.empty()) return {};
    // A row's id tells which id it matched, unless only the database can compare them.
    const bool inexact = rows.id_type == IdType::inexact;
    const std::string sql =
        inexact ? fmt::format(
                      "SELECT wanted.place, r.* FROM (SELECT {} FROM {}) AS r JOIN unnest($1) "
                      "WITH ORDINALITY AS wanted(id, place) ON {} = wanted.id",
                      columns, filtered(rows), rows.id)
                : fmt::format("SELECT {} FROM {}", columns, filtered(rows));
    bool unasked = false;
    const auto on_row = [&](std::span<const Cell> cells) {
      const auto id =
          inexact ? std::next(wanted.begin(), wire::parse_integer(cells[0].text).value() - 1)
                  : wanted.find(cells[0].text);
      unasked = id == wanted.end();
      if (unasked) return false;
      for (const size_t position : id->second) on_match(position, cells.subspan(inexact ? 1 : 0));
      return true;
    };
    TRY(link_.query(sql, array_of(rows, wanted.begin(), wanted.end()), on_row, deadline));
    return unasked ? fail("the id column has changed its type") : Status();
  }

  Status try_binding(const RowsQuery& rows, const std::string& ids, const Deadline& deadline) {
    TRY(link_.query(fmt::format("SELECT 1 FROM {} LIMIT 0", filtered(rows)), ids, skip_row,
                    deadline));
    return {};
  }

  /// Finds, by halving, the ids that the server refuses as values of the column's type.
  Status drop_unbindable(const RowsQuery& rows, Wanted& wanted, Wanted::iterator first,
                         Wanted::iterator last, const Deadline& deadline) {
    Status status = try_binding(rows, array_of(rows, first, last), deadline);
    if (status.ok() || !link_.failed_on_data()) return status;
    const auto middle = std::next(first, std::distance(first, last) / 2);
    if (middle == first) {
      wanted.erase(first, last);
      return {};
    }
    TRY(drop_unbindable(rows, wanted, first, middle, deadline));
    return drop_unbindable(rows, wanted, middle, last, deadline);
  }

  PostgresLink link_;
};

/// An unescaped @ or / in a password moves part of it into a field that error messages show.
bool is_well_formed(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options) return false;
  for (const PQconninfoOption* option = options.get(); option->keyword; ++option) {
    const std::string_view name = option->keyword;
    const std::string_view value = option->val ? option->val : "";
    if ((name == "host" || name == "dbname") && has(value, "@")) return false;
    if (name == "port" && value.find_first_not_of("0123456789,") != std::string::npos) return false;
  }
  return true;
}

}  // namespace

Result<SqlConnector> postgres_connector(const std::string& url) {
  if (!is_well_formed(url)) {
    return fail(
        "the URL is not postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE with libpq's "
        "options; in a password, write @ as %40, / as %2F and % as %25");
  }
  return SqlConnector([url](const Deadline& deadline) -> Result<std::unique_ptr<SqlConnection>> {
    PostgresLink link;
    TRY(link.open(url, deadline));
    return std::make_unique<PostgresConnection>(std::move(link));
  });
}

}  // namespace seawall::proxy
