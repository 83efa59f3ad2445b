#include <errmsg.h>

#include <algorithm>
#include <map>

#include "proxy/origin/feed/binlog_rows.h"
#include "proxy/origin/feed/change_log.h"
#include "proxy/origin/mysql_link.h"
#include "wire/random.h"
#include "wire/text.h"

// It needs mysql.h first.
#include <mariadb_rpl.h>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;
using Kind = RowChange::Kind;
using Texts = std::vector<std::string>;

std::string_view view(const MARIADB_STRING& string) { return {string.str, string.length}; }

std::string_view bitmap(const unsigned char* bits, size_t count) {
  return {reinterpret_cast<const char*>(bits), (count + 7) / 8};
}

/// Files are named as in "binlog.000012".
ChangeLog::Position position_of(std::string_view file, uint64_t offset) {
  return std::stoull("0" + std::string(file.substr(file.rfind('.') + 1))) << 32 | offset;
}

struct IdColumn {
  std::string database;
  std::string table;
  size_t position = 0;
  std::string type;
  bool is_unsigned = false;
  std::string charset;
  size_t bytes = 0;
};

/// The row binlog on one connection, and questions about it on a second.
class MysqlLog final : public ChangeLog {
 public:
  MysqlLog(std::string url, FeedOptions options)
      : url_(std::move(url)), options_(std::move(options)) {}

  Result<bool> open(const Deadline& deadline) override {
    const Url url = TRY(parse_mysql_url(url_));
    TRY(side_.open(url, deadline));
    is_mariadb_ = mariadb_connection(side_.handle());
    TRY(check_settings(deadline));
    const Texts start = TRY(log_status(deadline));
    TRY(find_id_column(url.path, deadline));
    TRY(stream_.open(url, deadline));
    // Heartbeats are in nanoseconds. MySQL has renamed the variables, and MariaDB has a third.
    TRY(stream_.row(
        "SET @master_heartbeat_period = 10000000, @source_heartbeat_period = 10000000, "
        "@master_binlog_checksum = @@global.binlog_checksum, "
        "@source_binlog_checksum = @@global.binlog_checksum, @mariadb_slave_capability = 4",
        deadline));
    reached_ = position_of(start[0], std::stoull(start[1]));
    const MysqlLink::Patience patience(deadline);
    replica_.reset(mariadb_rpl_init(stream_.handle()));
    if (!replica_) return Error(mysql_error(stream_.handle()));
    // Two replicas with one id would throw each other out.
    const auto server_id = static_cast<unsigned>(random_bits() | 1U << 31);
    mariadb_rpl_optionsv(replica_.get(), MARIADB_RPL_FILENAME, start[0].c_str(), start[0].size());
    mariadb_rpl_optionsv(replica_.get(), MARIADB_RPL_START, std::stoul(start[1]));
    mariadb_rpl_optionsv(replica_.get(), MARIADB_RPL_SERVER_ID, server_id);
    if (mariadb_rpl_open(replica_.get()) != 0) return stream_error(deadline);
    // The server says only with its first event whether the user may replicate.
    TRY(read(deadline));
    return true;
  }

  Result<Piece> read(const Deadline& deadline) override {
    const std::unique_ptr<MARIADB_RPL_EVENT, void (*)(MARIADB_RPL_EVENT*)> event(
        fetch(deadline), mariadb_free_rpl_event);
    if (!event) return stream_error(deadline);
    Piece piece{.heard = true};
    TRY(decode(*event, piece.changes, deadline));
    if (event->event_type == ROTATE_EVENT) {
      reached_ = position_of(view(event->event.rotate.filename), event->event.rotate.position);
    } else {
      reached_ = std::max(reached_, reached_ >> 32 << 32 | event->next_event_pos);
    }
    piece.mark = is_mariadb_ ? reached_ : Deadline::Clock::now().time_since_epoch() / 1ms;
    return piece;
  }

  Position reached() const override { return reached_; }

  Result<Position> end(const Deadline& deadline) override {
    const Texts status = TRY(log_status(deadline));
    return position_of(status[0], std::stoull(status[1]));
  }

  Result<size_t> count_visible(const std::deque<Mark>& marks, const Deadline& deadline) override {
    // MySQL cannot say how far its tables have followed its log, so there a mark is a time.
    const Mark limit = is_mariadb_ ? TRY(committed_position(deadline))
                                   : (Deadline::Clock::now().time_since_epoch() - 1s) / 1ms;
    return static_cast<size_t>(std::upper_bound(marks.begin(), marks.end(), limit) - marks.begin());
  }

  Status acknowledge(Position /*applied*/) override { return {}; }

 private:
  Status check_settings(const Deadline& deadline) {
    constexpr std::pair<std::string_view, std::string_view> needed[] = {
        {"log_bin", "ON"},
        {"binlog_format", "ROW"},
        {"binlog_row_image", "FULL"},
        {"log_bin_compress", "OFF"},
        {"binlog_transaction_compression", "OFF"},
        {"binlog_row_value_options", ""}};
    for (const auto& [name, value] : needed) {
      const Texts row =
          TRY(side_.row(fmt::format("SHOW GLOBAL VARIABLES LIKE '{}'", name), deadline));
      if (row.empty() || row[1] == value) continue;
      return fail("a feed needs {} = '{}', not '{}'", name, value, row[1]);
    }
    return {};
  }

  /// The log's file and its size.
  Result<Texts> log_status(const Deadline& deadline) {
    constexpr unsigned long renamed_in = 8'02'00;
    const bool renamed = !is_mariadb_ && mysql_get_server_version(side_.handle()) >= renamed_in;
    Texts row = TRY(side_.row(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", deadline));
    if (row.size() < 2) return Error("a feed needs log_bin = 'ON'");
    return row;
  }

  Result<Position> committed_position(const Deadline& deadline) {
    std::map<std::string, std::string> status;
    const auto keep = [&status](std::span<const Cell> cells) {
      status[wire::lower(cells[0].text)] = cells[1].text;
      return true;
    };
    TRY(side_.query("SHOW STATUS LIKE 'binlog_snapshot_%'", {}, keep, deadline));
    return position_of(status["binlog_snapshot_file"],
                       std::stoull("0" + status["binlog_snapshot_position"]));
  }

  Status find_id_column(const std::string& database, const Deadline& deadline) {
    const size_t dot = options_.table.find('.');
    const std::array<MysqlLink::Parameter, 3> names{
        {{.text = dot == std::string::npos ? database : options_.table.substr(0, dot)},
         {.text = options_.table.substr(dot + 1)},
         {.text = options_.id}}};
    const Texts row =
        TRY(side_.row("SELECT table_schema, table_name, ordinal_position, data_type, column_type, "
                      "character_set_name, "
                      "character_octet_length FROM information_schema.columns "
                      "WHERE table_schema = ? AND table_name = ? AND column_name = ?",
                      deadline, names));
    if (row.empty())
      return fail("there is no table {} with a column {}", options_.table, options_.id);
    id_ = {.database = row[0],
           .table = row[1],
           .position = std::stoul(row[2]) - 1,
           .type = row[3],
           .is_unsigned = row[4].find("unsigned") != std::string::npos,
           .charset = row[5],
           .bytes = std::stoul("0" + row[6])};
    const bool readable = id_.type.ends_with("char") || id_.type.ends_with("binary") ||
                          id_.type == "uuid" ||
                          (is_integer() && row[4].find("zerofill") == std::string::npos);
    return readable ? Status()
                    : fail("a feed's id is an integer, a string or a UUID, not {}", row[4]);
  }

  bool is_integer() const { return id_.type.ends_with("int") && !id_.type.ends_with("point"); }

  MARIADB_RPL_EVENT* fetch(const Deadline& deadline) {
    const MysqlLink::Patience patience(deadline);
    return mariadb_rpl_fetch(replica_.get(), nullptr);
  }

  Error stream_error(const Deadline& deadline) {
    if (deadline.passed()) return deadline.error();
    // The server's own settings were checked, but any session may choose others.
    if (replica_->error_no == CR_UNKNOWN_BINLOG_EVENT) {
      return fail(
          "{} No session may set binlog_transaction_compression or binlog_row_value_options.",
          std::string_view(replica_->error_msg));
    }
    const std::string_view message =
        replica_->error_no ? replica_->error_msg : mysql_error(stream_.handle());
    return Error(message.empty() ? "the server ended the stream" : message);
  }

  Status decode(const MARIADB_RPL_EVENT& event, std::vector<RowChange>& changes,
                const Deadline& deadline) {
    switch (event.event_type) {
      case TABLE_MAP_EVENT: return read_table_map(event.event.table_map);
      case WRITE_ROWS_EVENT_V1:
      case WRITE_ROWS_EVENT: return read_rows(event.event.rows, Kind::inserted, changes, deadline);
      case UPDATE_ROWS_EVENT_V1:
      case UPDATE_ROWS_EVENT: return read_rows(event.event.rows, Kind::updated, changes, deadline);
      case DELETE_ROWS_EVENT_V1:
      case DELETE_ROWS_EVENT: return read_rows(event.event.rows, Kind::deleted, changes, deadline);
      case QUERY_EVENT: return read_statement(view(event.event.query.statement), changes);
      case INCIDENT_EVENT: return Error("the binlog reports lost events");
      default: return {};
    }
  }

  Status read_table_map(const st_mariadb_rpl_table_map_event& map) {
    if (view(map.database) != id_.database || view(map.table) != id_.table) {
      if (map.table_id == table_id_) table_id_.reset();
      return {};
    }
    table_id_ = map.table_id;
    rows_ = TRY(BinlogRows::describe(view(map.column_types), view(map.metadata)));
    return {};
  }

  /// A statement that names the table changed its rows or its shape in some way that is not logged.
  Status read_statement(std::string_view statement, std::vector<RowChange>& changes) const {
    const auto words = wire::split(statement, " \t\r\n`\".,;()");
    const auto has = [&words](std::string_view wanted) {
      return std::any_of(words.begin(), words.end(),
                         [&](auto word) { return wire::is_word(word, wanted); });
    };
    if (!has(wire::lower(id_.table))) return {};
    for (const auto* harmless : {"grant", "revoke", "analyze", "optimize", "savepoint"}) {
      if (wire::is_word(words[0], harmless)) return {};
    }
    if (has("alter") || has("rename") || has("drop"))
      return fail("table {} was altered", id_.table);
    if (!wire::is_word(words[0], "create")) changes.push_back({Kind::everything});
    return {};
  }

  Status read_rows(const st_mariadb_rpl_rows_event& event, Kind kind,
                   std::vector<RowChange>& changes, const Deadline& deadline) {
    if (event.table_id != table_id_) return {};
    const std::string_view before = bitmap(event.column_bitmap, event.column_count);
    ByteReader in({static_cast<const char*>(event.row_data), event.row_data_size});
    std::string_view after = before;
    if (kind == Kind::updated) {
      // In MySQL's form of the event, the library leaves this bitmap at the head of the rows.
      after = event.column_update_bitmap ? bitmap(event.column_update_bitmap, event.column_count)
                                         : in.take(before.size());
    }
    // A session may have chosen a smaller image than the server's default.
    if (!BinlogRows::has(before, id_.position)) {
      changes.push_back({Kind::everything});
      return {};
    }
    while (in.more()) {
      const auto id = rows_.read(in, before, id_.position);
      const auto fresh = kind == Kind::updated ? rows_.read(in, after, id_.position) : std::nullopt;
      if (!in.ok()) return Error("a row event is cut short");
      const bool moved =
          kind == Kind::updated && BinlogRows::has(after, id_.position) && fresh != id;
      if (id) changes.push_back({moved ? Kind::deleted : kind, TRY(id_text(*id, deadline))});
      if (moved && fresh) changes.push_back({Kind::inserted, TRY(id_text(*fresh, deadline))});
    }
    return {};
  }

  /// The id as a SELECT gives it.
  Result<std::string> id_text(std::string_view bytes, const Deadline& deadline) {
    if (is_integer()) {
      const uint64_t number = ByteReader(bytes).little_endian(bytes.size());
      const size_t unused_bits = (64 - 8 * bytes.size()) % 64;
      return id_.is_unsigned
                 ? std::to_string(number)
                 : std::to_string(static_cast<int64_t>(number << unused_bits) >> unused_bits);
    }
    // The log leaves out the zeros at the end of a value of fixed size.
    std::string text(bytes);
    if (id_.type == "binary") text.resize(id_.bytes);
    if (id_.type == "uuid" || (id_.type == "binary" && id_.bytes == 16)) return unpacked_uuid(text);
    const bool is_plain = std::all_of(text.begin(), text.end(), [](char byte) { return byte > 0; });
    if (is_plain || id_.charset.empty() || id_.charset.starts_with("utf8")) return text;
    const MysqlLink::Parameter stored{MYSQL_TYPE_BLOB, text};
    return TRY(side_.row(
                   fmt::format("SELECT CONVERT(CONVERT(CAST(? AS BINARY) USING {}) USING utf8mb4)",
                               id_.charset),
                   deadline, {&stored, 1}))
        .at(0);
  }

  const std::string url_;
  const FeedOptions options_;
  MysqlLink side_;
  MysqlLink stream_;
  std::unique_ptr<MARIADB_RPL, void (*)(MARIADB_RPL*)> replica_{nullptr, mariadb_rpl_close};
  bool is_mariadb_ = false;
  IdColumn id_;
  std::optional<uint64_t> table_id_;
  BinlogRows rows_;
  Position reached_ = 0;
};

}  // namespace

std::unique_ptr<ChangeLog> mysql_log(const std::string& url, const FeedOptions& options) {
  return std::make_unique<MysqlLog>(url, options);
}

}  // namespace seawall::proxy
