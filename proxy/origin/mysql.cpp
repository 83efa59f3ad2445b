#include "proxy/origin/mysql.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <charconv>
#include <map>

#include "proxy/origin/mysql_link.h"
#include "proxy/origin/text.h"

namespace seawall::proxy {
namespace {

using Parameter = MysqlLink::Parameter;

/// What an id must be for the column to hold it. MySQL would otherwise read "abc" as 0.
enum Holds : unsigned { integers, numbers, uuids, packed_uuids, bytes, any_text, some_text };

std::string repeated(const std::string& part, size_t count) {
  return fmt::to_string(fmt::join(std::vector<std::string_view>(count, part), ", "));
}

/// As `canonical_integer`, and up to the largest BIGINT UNSIGNED.
std::optional<std::string> canonical_wide_integer(std::string_view id) {
  if (auto canonical = canonical_integer(id)) return canonical;
  id = trim(id);
  id.remove_prefix(id.starts_with('+'));
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(id.begin(), id.end(), number);
  return error == std::errc() && stop == id.end() ? std::optional(std::to_string(number))
                                                  : std::nullopt;
}

std::optional<std::string> spelling_for(unsigned holds, const std::string& id) {
  if (holds == integers) return canonical_wide_integer(id);
  if (holds == packed_uuids && id.size() == 16) return unpacked_uuid(id);
  if (holds == uuids || holds == packed_uuids) return canonical_uuid(id);
  double number = 0;
  const bool fits = holds == numbers
                        ? looks_numeric(id) && !id.empty() &&
                              std::from_chars(id.data(), id.data() + id.size(), number).ptr ==
                                  id.data() + id.size()
                        : holds == bytes || is_utf8(id);
  return fits ? std::optional(id) : std::nullopt;
}

std::vector<Parameter> parameters_for(unsigned holds, const Wanted& wanted) {
  const enum_field_types type = holds == integers                         ? MYSQL_TYPE_LONGLONG
                                : holds == bytes || holds == packed_uuids ? MYSQL_TYPE_BLOB
                                                                          : MYSQL_TYPE_STRING;
  std::vector<Parameter> parameters;
  for (const auto& id : wanted) {
    parameters.push_back({type, holds == packed_uuids
                                    ? boost::algorithm::unhex(boost::erase_all_copy(id.first, "-"))
                                    : id.first});
  }
  return parameters;
}

class MysqlConnection final : public SqlConnection {
 public:
  explicit MysqlConnection(MysqlLink link) : link_(std::move(link)) {}

  bool usable() override { return link_.usable(); }

  Result<RowsQuery> describe(std::string from, const Deadline& deadline) override {
    const auto columns =
        TRY(link_.query(fmt::format("SELECT * FROM {} LIMIT 0", from), {}, skip_row, deadline));
    const MysqlLink::Column& id = columns.at(0);
    RowsQuery rows{
        .from = std::move(from), .id = "r." + mysql_name(id.name), .columns = columns.size()};
    if (id.is_uuid) {
      const bool packed = TRY(property(rows, "CHARSET", deadline)) == "binary";
      return typed(rows, IdType::uuid, packed ? packed_uuids : uuids);
    }
    switch (id.type) {
      case MYSQL_TYPE_TINY:
      case MYSQL_TYPE_SHORT:
      case MYSQL_TYPE_INT24:
      case MYSQL_TYPE_LONG:
      case MYSQL_TYPE_LONGLONG:
        return typed(rows, id.flags & ZEROFILL_FLAG ? IdType::inexact : IdType::integer, integers);
      case MYSQL_TYPE_NEWDECIMAL:
      case MYSQL_TYPE_FLOAT:
      case MYSQL_TYPE_DOUBLE: return typed(rows, IdType::inexact, numbers);
      default: break;
    }
    const std::string collation = TRY(property(rows, "COLLATION", deadline));
    const bool is_string = id.type >= MYSQL_TYPE_TINY_BLOB && id.type <= MYSQL_TYPE_STRING;
    if (!is_string) return typed(rows, IdType::inexact, any_text);
    if (collation == "binary") return typed(rows, IdType::bytes, bytes);
    // The other binary collations ignore blanks at the end.
    const bool exact = id.type != MYSQL_TYPE_STRING &&
                       (collation.ends_with("_nopad_bin") || collation.ends_with("_0900_bin"));
    return typed(rows, exact ? IdType::bytes : IdType::inexact,
                 collation.starts_with("utf8mb4") ? any_text : some_text);
  }

  Status match(const RowsQuery& rows, const std::string& columns, std::span<const std::string> ids,
               const OnMatch& on_match, const Deadline& deadline) override {
    Wanted wanted = wanted_of(
        ids, [&](const std::string& id) { return spelling_for(rows.native_id_type, id); });
    if (rows.native_id_type == some_text) TRY(drop_foreign_text(rows, wanted, deadline));
    if (wanted.empty()) return {};
    std::vector<Parameter> parameters = parameters_for(rows.native_id_type, wanted);
    // A row's id tells which id it matched, unless only the database can compare them. Then each
    // row also brings a digit for every id, which is 1 where they are equal.
    const bool inexact = rows.id_type == IdType::inexact;
    std::string digits;
    if (inexact) {
      digits = fmt::format("CONCAT({}), ", repeated(rows.id + " <=> ?", wanted.size()));
      const std::vector<Parameter> once = parameters;
      parameters.insert(parameters.end(), once.begin(), once.end());
    }
    const auto on_row = [&](std::span<const Cell> cells) {
      const auto report = [&](const Wanted::value_type& id) {
        for (const size_t position : id.second) on_match(position, cells.subspan(inexact));
      };
      if (inexact) {
        size_t digit = 0;
        for (const auto& id : wanted) {
          if (cells[0].text.at(digit++) == '1') report(id);
        }
      } else if (const auto id = wanted.find(cells[0].text); id != wanted.end()) {
        report(*id);
      }
      return true;
    };
    TRY(link_.query(fmt::format("SELECT {}{} FROM {} WHERE {} IN ({})", digits, columns, rows.from,
                                rows.id, repeated("?", wanted.size())),
                    parameters, on_row, deadline));
    return {};
  }

  Status stream(const std::string& sql, const OnRow& on_row, const Deadline& deadline) override {
    TRY(link_.query(sql, {}, on_row, deadline));
    return {};
  }

  Result<bool> lookup_scans(const RowsQuery& rows, const Deadline& deadline) override {
    bool scans = false;
    // A small table is scanned by choice; what matters is whether the planner has another way.
    const auto on_step = [&scans](std::span<const Cell> cells) {
      std::map<std::string_view, std::string_view> step;
      for (const Cell& cell : cells) step[cell.column] = cell.text;
      scans |= (step["type"] == "ALL" || step["type"] == "index") &&
               step["possible_keys"].empty() && !step["table"].starts_with('<');
      return true;
    };
    const std::string_view samples = rows.native_id_type == uuids
                                         ? "'00000000-0000-1000-8000-000000000001', "
                                           "'00000000-0000-1000-8000-000000000002'"
                                         : "'1', '2'";
    TRY(stream(fmt::format("EXPLAIN FORMAT=TRADITIONAL SELECT * FROM {} WHERE {} IN ({})",
                           rows.from, rows.id, samples),
               on_step, deadline));
    return scans;
  }

 private:
  static RowsQuery typed(RowsQuery rows, IdType type, Holds holds) {
    rows.id_type = type;
    rows.native_id_type = holds;
    return rows;
  }

  Result<std::string> property(const RowsQuery& rows, std::string_view function,
                               const Deadline& deadline) {
    const std::string sql =
        fmt::format("SELECT {}((SELECT {} FROM {} LIMIT 0))", function, rows.id, rows.from);
    return TRY(link_.row(sql, deadline)).at(0);
  }

  /// An id with a letter that the column's character set lacks would fail the whole statement.
  Status drop_foreign_text(const RowsQuery& rows, Wanted& wanted, const Deadline& deadline) {
    std::vector<Parameter> doubtful;
    for (const auto& id : wanted) {
      const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
      if (!std::all_of(id.first.begin(), id.first.end(), is_ascii))
        doubtful.push_back({.text = id.first});
    }
    if (doubtful.empty()) return {};
    const std::string there_and_back = fmt::format("CONVERT(CONVERT(? USING {}) USING utf8mb4)",
                                                   TRY(property(rows, "CHARSET", deadline)));
    const auto kept =
        TRY(link_.row("SELECT " + repeated(there_and_back, doubtful.size()), deadline, doubtful));
    for (size_t at = 0; at < doubtful.size(); ++at) {
      if (kept.at(at) != doubtful[at].text) wanted.erase(doubtful[at].text);
    }
    return {};
  }

  MysqlLink link_;
};

}  // namespace

Result<SqlConnector> mysql_connector(const std::string& url) {
  const Url parts = TRY(parse_mysql_url(url));
  return SqlConnector([parts](const Deadline& deadline) -> Result<std::unique_ptr<SqlConnection>> {
    MysqlLink link;
    TRY(link.open(parts, deadline));
    return std::make_unique<MysqlConnection>(std::move(link));
  });
}

}  // namespace seawall::proxy
