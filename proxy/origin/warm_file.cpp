#include "proxy/origin/warm_file.h"

#include <algorithm>

#include "proxy/config/duration.h"
#include "proxy/origin/csv_parser.h"
#include "proxy/origin/id_type.h"
#include "proxy/origin/line_reader.h"
#include "proxy/origin/text.h"
#include "wire/log.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

using Cells = CsvParser::Cells;

constexpr size_t most_title_lines = 20;
constexpr std::string_view separators = ",;\t|";
constexpr size_t no_column = SIZE_MAX;

struct Layout {
  char separator = ',';
  size_t key = 0;
  size_t value = 1;
  size_t ttl = 2;
  size_t first_line = 1;
  /// Other cells before this column are notes. Without a ttl column, one may be the ttl misnamed.
  size_t notes_end = 0;
};

bool is_blank(const Cells& cells) {
  return std::all_of(cells.begin(), cells.end(),
                     [](const auto& cell) { return trim(cell).empty(); });
}

/// The cells of a line that is a whole row; none otherwise.
Cells cells_of(std::string_view line, char separator) {
  auto row = CsvParser(separator).feed(line);
  return row.ok() ? row->value_or(Cells()) : Cells();
}

/// The layout that `line` declares, if it is a header.
std::optional<Layout> header_in(std::string_view line) {
  for (const char separator : separators) {
    Layout layout{separator, no_column, no_column, no_column};
    const Cells cells = cells_of(line, separator);
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string name = wire::lower(trim(cells[column]));
      if (name == "key") layout.key = column;
      if (name == "value") layout.value = column;
      if (name == "ttl") layout.ttl = column;
    }
    if (layout.ttl != no_column) layout.notes_end = cells.size();
    if (layout.key != no_column && layout.value != no_column) return layout;
  }
  return std::nullopt;
}

/// The first separator after the key. A bar comes last, since keys may well have one.
char separator_in(std::string_view row) {
  if (trim(row).starts_with('"')) row.remove_prefix(row.find('"', row.find('"') + 1) + 1);
  size_t found = row.find_first_of(",;\t");
  if (found == std::string_view::npos) found = row.find('|');
  return found == std::string_view::npos ? ',' : row[found];
}

/// Excel names the separator in a line of its own.
Layout layout_from_first(std::string_view line, size_t number) {
  constexpr std::string_view hint = "sep=";
  if (!line.starts_with(hint) || line == hint) return {.separator = separator_in(line)};
  return {.separator = line[hint.size()], .first_line = number + 1};
}

/// Tells a row such as `product:1,x` from a title, which is one cell, or prose.
bool looks_like_data(std::string_view line) {
  const Cells cells = cells_of(line, separator_in(line));
  return cells.size() > 1 && !cells[1].empty() && cells[0].find(':') != std::string::npos &&
         !cells[0].ends_with(':') && cells[0].find(' ') == std::string::npos;
}

/// Looks at the top of the file for a header, below a title perhaps, or else for the first row.
Result<Layout> find_layout(const std::filesystem::path& path) {
  LineReader lines = TRY(LineReader::open(path));
  Layout without_header;
  for (size_t seen = 0; seen < most_title_lines;) {
    const std::string_view line = TRY(lines.next());
    if (line.empty()) break;
    if (trim(line).empty()) continue;
    ++seen;
    if (auto layout = header_in(line)) {
      layout->first_line = lines.number() + 1;
      return *layout;
    }
    if (seen == 1) without_header = layout_from_first(line, lines.number());
    if (looks_like_data(line)) break;
  }
  return without_header;
}

/// Files that were joined have several.
bool repeats_header(const Cells& cells, const Layout& layout) {
  return std::max(layout.key, layout.value) < cells.size() &&
         wire::is_word(cells[layout.key], "key") && wire::is_word(cells[layout.value], "value");
}

bool names_column(std::string_view cell) {
  return wire::is_word(cell, "key") || wire::is_word(cell, "value");
}

Result<Millis> parse_ttl(std::string_view text) {
  const size_t point = text.find('.');
  const bool in_seconds = looks_numeric(text);
  if (in_seconds && point != std::string_view::npos && text.size() - point == 4) {
    return fail("the point in the ttl {} may mark thousands; add a unit or leave it out", text);
  }
  const auto seconds = in_seconds ? wire::parse_double(text) : std::nullopt;
  auto ttl = parse_duration(seconds ? fmt::format("{:.3f}s", *seconds) : std::string(text));
  if (ttl.ok() && ttl->count() > 0) return ttl;
  return fail(
      "the ttl {} is not a time above zero, such as 600 or 10m; quote a value that has "
      "the separator in it",
      log::quoted(text));
}

Result<WarmRow> row_in(Cells cells, const Layout& layout) {
  if (std::max(layout.key, layout.value) >= cells.size()) {
    return fail("the row has no value; expected key,value[,ttl]");
  }
  for (size_t column = layout.notes_end; column < cells.size(); ++column) {
    const bool known = column == layout.key || column == layout.value || column == layout.ttl;
    if (!known && !cells[column].empty()) {
      return fail("cell {} is not key, value or ttl; quote a value that has the separator in it",
                  column + 1);
    }
  }
  WarmRow row{std::move(cells[layout.key]), std::move(cells[layout.value])};
  if (row.key.empty()) return fail("the key is empty");
  if (names_column(row.key)) return fail("the header must name the columns key and value");
  const std::string_view ttl = layout.ttl < cells.size() ? trim(cells[layout.ttl]) : "";
  if (!ttl.empty()) row.ttl = TRY(parse_ttl(ttl));
  return row;
}

}  // namespace

Result<size_t> read_warm_file(const std::filesystem::path& path,
                              const std::function<bool(WarmRow row)>& take) {
  const Layout layout = TRY(find_layout(path));
  LineReader lines = TRY(LineReader::open(path));
  CsvParser parser(layout.separator);
  size_t count = 0;
  size_t row_line = layout.first_line;
  while (true) {
    const std::string_view line = TRY(lines.next());
    if (line.empty()) break;
    if (lines.number() < layout.first_line) continue;
    auto cells = parser.feed(line);
    if (!cells.ok()) return lines.error_at(row_line, cells.message());
    if (!*cells) continue;

    const size_t start = std::exchange(row_line, lines.number() + 1);
    if (is_blank(**cells) || repeats_header(**cells, layout)) continue;
    auto row = row_in(std::move(**cells), layout);
    if (!row.ok()) return lines.error_at(start, row.message());
    row->line = start;
    ++count;
    if (!take(row.take())) return count;
  }
  if (row_line < lines.number()) return lines.error_at(row_line, "a quote is never closed");
  return count;
}

}  // namespace seawall::proxy
