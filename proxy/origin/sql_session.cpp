#include "proxy/origin/sql_session.h"

#include "proxy/origin/row_value.h"

namespace seawall::proxy {

Status SqlSession::connect(const Deadline& deadline) {
  if (connection_ && connection_->usable()) return {};
  described_.clear();
  connection_.reset();
  connection_ = TRY(connect_(deadline));
  return {};
}

Result<RowsQuery> SqlSession::describe(const std::string& rows, const Deadline& deadline) {
  TRY(connect(deadline));
  // The line break ends a comment on the query's last line.
  const std::string query = rows.substr(0, rows.find_last_not_of("; \t\r\n") + 1);
  return connection_->describe(fmt::format("({}\n) AS r", query), deadline);
}

Result<std::vector<Row>> SqlSession::fetch(const std::string& rows, std::optional<RowShape> shape,
                                           std::span<const std::string> ids,
                                           const Deadline& deadline) {
  if (ids.empty()) return std::vector<Row>();
  if (ids.size() > max_batch_ids) return fail("a batch has more than {} ids", max_batch_ids);
  const bool was_connected = connection_ != nullptr;
  auto result = fetch_once(rows, shape, ids, deadline);
  if (result.ok()) return result;

  // The table may have been altered. And an idle connection can die unnoticed, which says nothing
  // about the database.
  described_.erase(rows);
  const bool broke = was_connected && connection_ && !connection_->usable() && !deadline.passed();
  return broke ? fetch_once(rows, shape, ids, deadline) : std::move(result);
}

Result<std::vector<Row>> SqlSession::fetch_once(const std::string& rows,
                                                std::optional<RowShape> shape,
                                                std::span<const std::string> ids,
                                                const Deadline& deadline) {
  TRY(connect(deadline));
  if (!described_.contains(rows)) {
    RowsQuery described = TRY(describe(rows, deadline));
    described_[rows] = std::move(described);
  }
  const RowsQuery& query = described_[rows];

  std::vector<Row> found(ids.size());
  std::vector<bool> matched(ids.size());
  const auto on_match = [&](size_t position, std::span<const Cell> cells) {
    Row& row = found[position];
    if (!shape) {
      row.outcome = Row::Outcome::value;
    } else if (matched[position]) {
      row = failed_row("`rows` has several rows for this id");
    } else {
      row = row_of(cells.subspan(1), *shape);
    }
    matched[position] = true;
    row.respelled = row.outcome == Row::Outcome::value && cells[0].text != ids[position];
  };
  TRY(connection_->match(query, shape ? "r.*" : query.id, ids, on_match, deadline));
  return found;
}

Result<size_t> SqlSession::list_ids(const std::string& rows, const Origin::IdSink& sink,
                                    Deadline& deadline) {
  const RowsQuery query = TRY(describe(rows, deadline));
  return query_ids(fmt::format("SELECT {} FROM {}", query.id, query.from), sink, deadline);
}

Result<size_t> SqlSession::query_ids(const std::string& query, const Origin::IdSink& sink,
                                     Deadline& deadline) {
  TRY(connect(deadline));
  size_t count = 0;
  std::vector<std::string> batch;
  const auto flush = [&] {
    count += batch.size();
    const bool wants_more = sink(batch);
    batch.clear();
    return wants_more;
  };
  const auto on_row = [&](std::span<const Cell> cells) {
    if (!cells.empty() && cells[0].kind != Cell::Kind::null) batch.emplace_back(cells[0].text);
    const bool wants_more = batch.size() < max_batch_ids || flush();
    deadline.renew();
    return wants_more;
  };
  TRY(connection_->stream(query, on_row, deadline));
  if (!batch.empty()) flush();
  return count;
}

Result<RowsInfo> SqlSession::inspect(const std::string& rows, const Deadline& deadline) {
  const RowsQuery query = TRY(describe(rows, deadline));
  const bool scans = TRY(connection_->lookup_scans(query, deadline));
  return RowsInfo{query.id_type, query.columns - 1, scans};
}

}  // namespace seawall::proxy
