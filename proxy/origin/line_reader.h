#pragma once

#include <iconv.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

#include "wire/result.h"

namespace seawall::proxy {

inline constexpr size_t max_line_bytes = size_t{16} << 20;

/// Streams the lines of a text file as UTF-8. They may end in LF, CRLF or CR, and the file may
/// start with the byte order mark of UTF-8 or UTF-16.
class LineReader {
 public:
  static Result<LineReader> open(const std::filesystem::path& path);

  /// The next line with its ending, valid until the next call; empty at the end of the file.
  Result<std::string_view> next();
  /// The number of the line last given, from 1.
  size_t number() const { return number_; }
  Error error_at(size_t line, std::string_view cause) const;

 private:
  explicit LineReader(const std::filesystem::path& path);
  Status refill();

  std::string name_;
  std::ifstream file_;
  std::unique_ptr<void, int (*)(iconv_t)> from_utf16_{nullptr, iconv_close};
  std::string undecoded_;
  std::string text_;
  size_t start_ = 0;
  size_t number_ = 0;
};

}  // namespace seawall::proxy
