#include "proxy/origin/feed/binlog_rows.h"

#include <mysql.h>

namespace seawall::proxy {
namespace {

// Types that the client library has no name for.
constexpr uint8_t compressed_blob = 140;
constexpr uint8_t compressed_varchar = 141;
constexpr uint8_t vector = 242;

/// Nine digits take four bytes, and fewer take as few as they can.
size_t decimal_bytes(size_t digits) { return digits / 9 * 4 + (digits % 9 + 1) / 2; }

size_t length_bytes(size_t longest) { return longest < 256 ? 1 : 2; }

}  // namespace

Result<BinlogRows> BinlogRows::describe(std::string_view types, std::string_view metadata) {
  BinlogRows rows;
  ByteReader in(metadata);
  for (const char type : types) rows.columns_.push_back(TRY(describe_column(type, in)));
  if (!in.ok()) return Error("a table map is cut short");
  return rows;
}

Result<BinlogRows::Column> BinlogRows::describe_column(uint8_t type, ByteReader& metadata) {
  const auto byte = [&metadata] { return static_cast<size_t>(metadata.little_endian(1)); };
  switch (type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_YEAR: return Column{1};
    case MYSQL_TYPE_SHORT: return Column{2};
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE:
    case MYSQL_TYPE_TIME: return Column{3};
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_TIMESTAMP: return Column{4};
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_DATETIME: return Column{8};
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE: return Column{byte()};
    case MYSQL_TYPE_TIME2: return Column{3 + (byte() + 1) / 2};
    case MYSQL_TYPE_TIMESTAMP2: return Column{4 + (byte() + 1) / 2};
    case MYSQL_TYPE_DATETIME2: return Column{5 + (byte() + 1) / 2};
    case MYSQL_TYPE_BIT: {
      const size_t odd_bits = byte();
      return Column{byte() + (odd_bits > 0)};
    }
    case MYSQL_TYPE_NEWDECIMAL: {
      const size_t digits = byte();
      const size_t decimals = std::min(byte(), digits);
      return Column{decimal_bytes(digits - decimals) + decimal_bytes(decimals)};
    }
    case compressed_varchar:
    case MYSQL_TYPE_VARCHAR: return Column{length_bytes(metadata.little_endian(2)), true};
    case compressed_blob:
    case vector:
    case MYSQL_TYPE_BLOB:
    case MYSQL_TYPE_GEOMETRY:
    case MYSQL_TYPE_JSON: return Column{byte(), true};
    case MYSQL_TYPE_STRING: {
      // The real type, two of whose bits are cleared for a CHAR of more than 255 bytes.
      const size_t real_type = byte();
      const size_t size = byte();
      if (real_type == MYSQL_TYPE_ENUM || real_type == MYSQL_TYPE_SET) return Column{size};
      return Column{real_type == MYSQL_TYPE_STRING ? 1U : 2U, true};
    }
    default: return fail("the table has a column of the unknown type {}", type);
  }
}

std::optional<std::string_view> BinlogRows::read(ByteReader& in, std::string_view present,
                                                 size_t position) const {
  size_t count = 0;
  for (size_t column = 0; column < columns_.size(); ++column) count += has(present, column);
  // Even an image without columns must move on, or its event would never end.
  const std::string_view nulls = in.take(std::max<size_t>(1, (count + 7) / 8));
  std::optional<std::string_view> wanted;
  for (size_t column = 0, index = 0; column < columns_.size(); ++column) {
    if (!has(present, column) || has(nulls, index++)) continue;
    const auto [size, counted] = columns_[column];
    const std::string_view value = in.take(counted ? in.little_endian(size) : size);
    if (column == position) wanted = value;
  }
  return wanted;
}

}  // namespace seawall::proxy
