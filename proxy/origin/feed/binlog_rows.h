#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proxy/origin/feed/byte_reader.h"
#include "wire/result.h"

namespace seawall::proxy {

/// Finds one column's value in the row images of a MySQL binlog, by a table map's description.
class BinlogRows {
 public:
  static Result<BinlogRows> describe(std::string_view types, std::string_view metadata);

  /// Reads one image, which has the columns of the bitmap `present`. Gives the bytes of the column
  /// at `position`, without their length; nothing if it is NULL.
  std::optional<std::string_view> read(ByteReader& in, std::string_view present,
                                       size_t position) const;

  static bool has(std::string_view bitmap, size_t bit) {
    return bit / 8 < bitmap.size() && (bitmap[bit / 8] >> bit % 8 & 1);
  }

 private:
  /// A value has `size` bytes, or if `counted`, a length of that many bytes and then its own.
  struct Column {
    size_t size = 0;
    bool counted = false;
  };

  static Result<Column> describe_column(uint8_t type, ByteReader& metadata);

  std::vector<Column> columns_;
};

}  // namespace seawall::proxy
