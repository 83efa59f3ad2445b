#include "proxy/origin/row_value.h"

#include "proxy/origin/text.h"
#include "wire/log.h"
#include "wire/log_format.h"

namespace seawall::proxy {
namespace {

std::string json_value(const Cell& cell) {
  if (cell.kind == Cell::Kind::null) return "null";
  // JSON has no number for NaN and the infinities.
  const bool is_string = cell.kind == Cell::Kind::text ||
                         (cell.kind == Cell::Kind::number && !looks_numeric(cell.text));
  return is_string ? log::json_quoted(cell.text) : std::string(cell.text);
}

Row json_row(std::span<const Cell> values) {
  std::string json;
  for (const Cell& cell : values) {
    if (!is_utf8(cell.text)) {
      return failed_row(
          fmt::format("column {} is not UTF-8, so JSON cannot hold it", log::quoted(cell.column)));
    }
    json += fmt::format("{}{}:{}", json.empty() ? '{' : ',', log::json_quoted(cell.column),
                        json_value(cell));
  }
  return {.outcome = Row::Outcome::value, .text = std::move(json) + '}'};
}

Row hash_row(std::span<const Cell> values) {
  Row row;
  for (const Cell& cell : values) {
    if (cell.kind != Cell::Kind::null) row.fields.emplace_back(cell.column, cell.text);
  }
  if (!row.fields.empty()) row.outcome = Row::Outcome::value;
  return row;
}

}  // namespace

Row row_of(std::span<const Cell> values, RowShape shape) {
  if (values.empty()) return failed_row("`rows` selects an id but no value");
  if (shape == RowShape::hash) return hash_row(values);
  if (values.size() > 1) return json_row(values);
  if (values[0].kind == Cell::Kind::null) return {};
  return {.outcome = Row::Outcome::value, .text = std::string(values[0].text)};
}

Row failed_row(std::string message) {
  return {.outcome = Row::Outcome::error, .text = std::move(message)};
}

}  // namespace seawall::proxy
