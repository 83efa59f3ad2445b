#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/endian/conversion.hpp>

#include "proxy/origin/feed/pgoutput.h"
#include "proxy/origin/postgres_link.h"
#include "proxy/origin/text.h"
#include "wire/random.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

using Texts = std::vector<std::string>;

/// The last row of a small result; empty if there is none.
Result<Texts> one_row(PostgresLink& link, const std::string& sql,
                      const std::optional<std::string>& parameter, const Deadline& deadline) {
  Texts texts;
  TRY(link.query(sql, parameter, keep_last_row(texts), deadline));
  return texts;
}

/// $1 is an array of the table, the publication and the id column.
constexpr const char* settings_query = R"(
  SELECT c.oid, current_setting('wal_level'), p.oid IS NOT NULL,
    p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate,
    EXISTS (SELECT FROM pg_publication_tables t WHERE t.pubname = p.pubname
            AND t.schemaname = n.nspname AND t.tablename = c.relname),
    a.attnum IS NOT NULL,
    c.relreplident = 'f' OR EXISTS (
      SELECT FROM pg_index i WHERE i.indrelid = c.oid AND a.attnum = ANY (i.indkey)
      AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END),
    (SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = current_user)
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_publication p ON p.pubname = ($1::text[])[2]
  LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = ($1::text[])[3]
  WHERE c.oid = ($1::text[])[1]::regclass)";

/// Logical replication on one connection, and questions about it on a second.
class PostgresLog final : public ChangeLog {
 public:
  PostgresLog(std::string url, FeedOptions options)
      : url_(std::move(url)), options_(std::move(options)) {}

  Result<bool> open(const Deadline& deadline) override {
    TRY(side_.open(url_, deadline));
    TRY(check_settings(deadline));
    const bool durable = !options_.slot.empty();
    const std::string slot = durable ? options_.slot : "seawall_" + random_hex(16);
    const bool is_new =
        TRY(one_row(side_, "SELECT 1 FROM pg_replication_slots WHERE slot_name = $1", slot,
                    deadline))
            .empty();
    if (const Status opened = stream_.open(url_, deadline, true); !opened.ok()) {
      return fail("{}{}", opened.message(), may_replicate_ ? "" : " (ALTER ROLE ... REPLICATION)");
    }
    if (is_new) {
      TRY(one_row(
          stream_,
          fmt::format("CREATE_REPLICATION_SLOT \"{}\" {} LOGICAL pgoutput NOEXPORT_SNAPSHOT", slot,
                      durable ? "" : "TEMPORARY"),
          {}, deadline));
    }
    TRY(stream_.start_stream(
        fmt::format(
            "START_REPLICATION SLOT \"{}\" LOGICAL 0/0 (proto_version '1', publication_names '{}')",
            slot, boost::replace_all_copy(in_quotes(options_.publication, '"'), "'", "''")),
        deadline));
    return is_new;
  }

  Result<Piece> read(const Deadline& /*deadline*/) override {
    const std::string message = TRY(stream_.receive());
    Piece piece{.heard = !message.empty()};
    if (piece.heard) TRY(decoder_->decode(message, piece));
    return piece;
  }

  Position reached() const override { return decoder_->reached(); }

  Result<Position> end(const Deadline& deadline) override {
    constexpr Position page_size = 8192;
    constexpr Position longest_page_header = 40;
    // Not the flushed position: with synchronous_commit off, a commit is seen before it is flushed.
    const Texts row =
        TRY(one_row(side_, "SELECT (pg_current_wal_insert_lsn() - '0/0')::int8", {}, deadline));
    const Position position = std::stoull(row.at(0));
    // On a fresh page it points past the header, where the stream never gets by itself.
    return position % page_size <= longest_page_header ? position - position % page_size : position;
  }

  Result<size_t> count_visible(const std::deque<Mark>& marks, const Deadline& deadline) override {
    // "oldest:next:running,...". The stream has only the low 32 bits of each id.
    const Texts row = TRY(one_row(side_, "SELECT txid_current_snapshot()::text", {}, deadline));
    std::vector<uint32_t> ids;
    for (const auto id : wire::split(row.at(0), ":,")) ids.push_back(std::stoull(std::string(id)));
    const auto is_hidden = [&ids](uint32_t id) {
      return static_cast<int32_t>(id - ids.at(1)) >= 0 ||
             std::count(ids.begin() + 2, ids.end(), id) > 0;
    };
    return static_cast<size_t>(std::find_if(marks.begin(), marks.end(), is_hidden) - marks.begin());
  }

  Status acknowledge(Position applied) override {
    // Written, flushed and applied; the time, left at 0; and a request for an answer.
    std::array<unsigned char, 34> update{'r'};
    for (const size_t offset : {1, 9, 17})
      boost::endian::store_big_u64(&update.at(offset), applied);
    update.back() = 1;
    return stream_.send({reinterpret_cast<const char*>(update.data()), update.size()});
  }

 private:
  Status check_settings(const Deadline& deadline) {
    const auto& [table, id, publication, slot] = options_;
    const Texts row = TRY(one_row(side_, settings_query,
                                  fmt::format("{{{},{},{}}}", in_quotes(table, '\\'),
                                              in_quotes(publication, '\\'), in_quotes(id, '\\')),
                                  deadline));
    const auto holds = [&row](size_t column) { return row.at(column) == "true"; };
    if (row.at(1) != "logical") return fail("a feed needs wal_level = logical, not {}", row[1]);
    if (!holds(2)) {
      return fail("there is no publication {0}: CREATE PUBLICATION {0} FOR TABLE {1}", publication,
                  table);
    }
    if (!holds(3)) {
      return fail("publication {} must publish insert, update, delete and truncate", publication);
    }
    if (!holds(4)) {
      return fail(
          "ALTER PUBLICATION {} ADD TABLE {}; a partitioned table also needs "
          "publish_via_partition_root",
          publication, table);
    }
    if (!holds(5)) return fail("table {} has no column {}", table, id);
    if (!holds(6)) return fail("column {} is not in the REPLICA IDENTITY of table {}", id, table);
    may_replicate_ = holds(7);
    decoder_ = std::make_unique<PgOutput>(std::stoul(row[0]), id);
    return {};
  }

  const std::string url_;
  const FeedOptions options_;
  PostgresLink side_;
  PostgresLink stream_;
  std::unique_ptr<PgOutput> decoder_;
  bool may_replicate_ = false;
};

}  // namespace

std::unique_ptr<ChangeLog> postgres_log(const std::string& url, const FeedOptions& options) {
  return std::make_unique<PostgresLog>(url, options);
}

}  // namespace seawall::proxy
