#include "proxy/origin/csv_parser.h"

#include "proxy/origin/line_reader.h"

namespace seawall::proxy {
namespace {

constexpr unsigned char lenient = CSV_REPALL_NL;
constexpr unsigned char strict = lenient | CSV_STRICT;
constexpr size_t growth_bytes = 64 << 10;

}  // namespace

CsvParser::CsvParser(char separator) {
  csv_init(&parser_, strict);
  csv_set_delim(&parser_, separator);
  csv_set_blk_size(&parser_, growth_bytes);
}

size_t CsvParser::parse(std::string_view bytes) {
  const auto on_cell = [](void* text, size_t size, void* self) {
    static_cast<CsvParser*>(self)->cells_.emplace_back(static_cast<const char*>(text), size);
  };
  const auto on_row = [](int /*ending*/, void* self) {
    static_cast<CsvParser*>(self)->complete_ = true;
  };
  return csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_row, this);
}

Result<std::optional<CsvParser::Cells>> CsvParser::feed(std::string_view line) {
  row_bytes_ += line.size();
  if (row_bytes_ > max_line_bytes)
    return fail("the row is longer than 16 MB; is a quote left open?");
  const bool has_ending = line.ends_with('\n') || line.ends_with('\r');

  for (line.remove_prefix(parse(line)); !line.empty(); line.remove_prefix(parse(line))) {
    if (parser_.quoted)
      return fail("text follows a closing quote; write a quote in a cell as \"\"");
    // A quote inside a cell that is not quoted, as in typed JSON, can only mean itself.
    csv_set_opts(&parser_, lenient);
    parse(line.substr(0, 1));
    csv_set_opts(&parser_, strict);
    line.remove_prefix(1);
  }
  if (!has_ending) parse("\n");

  if (!std::exchange(complete_, false)) return std::optional<Cells>();
  row_bytes_ = 0;
  return std::optional(std::exchange(cells_, {}));
}

}  // namespace seawall::proxy
