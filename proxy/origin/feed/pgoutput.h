#pragma once

#include <optional>

#include "proxy/origin/feed/byte_reader.h"
#include "proxy/origin/feed/change_log.h"

namespace seawall::proxy {

/// Decodes a PostgreSQL replication stream of `pgoutput`, version 1, for one table's id column.
class PgOutput {
 public:
  PgOutput(uint32_t table, std::string id_column)
      : table_(table), id_column_(std::move(id_column)) {}

  /// Adds what one message says to `piece`. The mark is the transaction's id.
  Status decode(std::string_view message, ChangeLog::Piece& piece);
  ChangeLog::Position reached() const { return reached_; }

 private:
  Status decode_change(ByteReader& in, std::vector<RowChange>& changes);
  Status read_relation(ByteReader& in);
  void read_row_change(char kind, ByteReader& in, std::vector<RowChange>& changes) const;
  std::optional<std::string> read_id(ByteReader& in) const;

  uint32_t table_;
  std::string id_column_;
  size_t id_position_ = SIZE_MAX;
  bool id_is_bytea_ = false;
  uint32_t transaction_ = 0;
  bool in_transaction_ = false;
  ChangeLog::Position reached_ = 0;
};

}  // namespace seawall::proxy
