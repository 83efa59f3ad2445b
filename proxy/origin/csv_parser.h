#pragma once

#include <csv.h>

#include <optional>
#include <string>
#include <vector>

#include "wire/result.h"

namespace seawall::proxy {

/// Turns lines into rows of cells. A row takes several lines if a quoted cell has a line break.
class CsvParser {
 public:
  using Cells = std::vector<std::string>;

  explicit CsvParser(char separator);
  CsvParser(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  /// The row that `line` completes, or nothing while a quote is open.
  Result<std::optional<Cells>> feed(std::string_view line);

 private:
  size_t parse(std::string_view bytes);

  csv_parser parser_{};
  Cells cells_;
  size_t row_bytes_ = 0;
  bool complete_ = false;
};

}  // namespace seawall::proxy
