#include "proxy/origin/feed/pgoutput.h"

#include "proxy/origin/postgres_link.h"

namespace seawall::proxy {

using Kind = RowChange::Kind;

Status PgOutput::decode(std::string_view message, ChangeLog::Piece& piece) {
  ByteReader in(message);
  const char kind = in.letter();
  if (kind == 'k' && !in_transaction_) {
    reached_ = std::max(reached_, in.big_endian(8));
  } else if (kind == 'w') {
    in.take(24);  // Two positions and the time.
    TRY(decode_change(in, piece.changes));
    piece.mark = transaction_;
  }
  return in.ok() ? Status() : Error("a replication message is cut short");
}

Status PgOutput::decode_change(ByteReader& in, std::vector<RowChange>& changes) {
  switch (const char kind = in.letter()) {
    case 'B':
      in.take(16);  // Where and when it commits.
      transaction_ = in.big_endian(4);
      in_transaction_ = true;
      break;
    case 'C':
      in.take(9);  // Flags, and where the commit starts.
      reached_ = std::max(reached_, in.big_endian(8));
      in_transaction_ = false;
      break;
    case 'R': return in.big_endian(4) == table_ ? read_relation(in) : Status();
    case 'I':
    case 'U':
    case 'D':
      if (in.big_endian(4) == table_) read_row_change(kind, in, changes);
      break;
    case 'T':
      in.take(5);  // How many tables follow, and options.
      while (in.more()) {
        if (in.big_endian(4) == table_) changes.push_back({Kind::everything});
      }
      break;
    default: break;
  }
  return {};
}

Status PgOutput::read_relation(ByteReader& in) {
  in.terminated();  // The schema.
  const std::string_view table = in.terminated();
  in.take(1);  // The kind of replica identity.
  const size_t columns = in.big_endian(2);
  for (size_t position = 0; position < columns && in.ok(); ++position) {
    const bool in_identity = in.big_endian(1) & 1;
    const std::string_view name = in.terminated();
    const uint32_t type = in.big_endian(4);
    in.take(4);  // The type's modifier.
    if (name != id_column_ || !in_identity) continue;
    id_position_ = position;
    id_is_bytea_ = type == pg_type::bytea;
    return {};
  }
  return fail("column {} is not in the REPLICA IDENTITY of table {}", id_column_, table);
}

// An update has the old row only if its identity changed, or is the whole row; and a large value
// that it left alone is missing from the new one.
void PgOutput::read_row_change(char kind, ByteReader& in, std::vector<RowChange>& changes) const {
  const bool has_old = in.letter() != 'N';
  std::optional<std::string> id = read_id(in);
  if (kind == 'U' && has_old) {
    in.take(1);
    std::optional<std::string> fresh = read_id(in);
    if (fresh && fresh != id) {
      if (id) changes.push_back({Kind::deleted, std::move(*id)});
      return changes.push_back({Kind::inserted, std::move(*fresh)});
    }
  }
  if (!id) return;
  changes.push_back({kind == 'I'   ? Kind::inserted
                     : kind == 'U' ? Kind::updated
                                   : Kind::deleted,
                     std::move(*id)});
}

std::optional<std::string> PgOutput::read_id(ByteReader& in) const {
  std::optional<std::string> id;
  const size_t columns = in.big_endian(2);
  for (size_t position = 0; position < columns && in.ok(); ++position) {
    if (in.letter() != 't') continue;
    const std::string_view text = in.take(in.big_endian(4));
    if (position == id_position_) id = text;
  }
  return id && id_is_bytea_ ? decode_bytea(id->c_str()) : id;
}

}  // namespace seawall::proxy
