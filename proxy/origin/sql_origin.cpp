#include "proxy/origin/sql_origin.h"

#include "proxy/origin/query_pool.h"
#include "proxy/origin/sql_session.h"

namespace seawall::proxy {
namespace {

class SqlOrigin final : public Origin {
 public:
  SqlOrigin(const OriginOptions& options, const SqlConnector& connect)
      : timeout_(options.timeout), pool_(options) {
    while (sessions_.size() < options.max_queries) sessions_.emplace_back(connect);
  }

  void lookup(std::string rows, std::vector<std::string> ids,
              Done<std::vector<Row>> done) override {
    fetch(std::move(rows), std::nullopt, std::move(ids), std::move(done));
  }

  void load(std::string rows, RowShape shape, std::vector<std::string> ids,
            Done<std::vector<Row>> done) override {
    fetch(std::move(rows), shape, std::move(ids), std::move(done));
  }

  void list_ids(std::string rows, IdSink sink, Done<size_t> done) override {
    submit(std::move(done), timeout_ * stream_patience,
           [=](SqlSession& session, Deadline& deadline) {
             return session.list_ids(rows, sink, deadline);
           });
  }

  void query_ids(std::string query, IdSink sink, Done<size_t> done) override {
    submit(std::move(done), timeout_ * stream_patience,
           [=](SqlSession& session, Deadline& deadline) {
             return session.query_ids(query, sink, deadline);
           });
  }

  void inspect(std::string rows, Done<RowsInfo> done) override {
    submit(std::move(done), timeout_, [=](SqlSession& session, Deadline& deadline) {
      return session.inspect(rows, deadline);
    });
  }

  OriginLoad load_so_far() const override { return pool_.load_so_far(); }

  void close_idle_connections() {
    pool_.when_idle([this](size_t worker) { sessions_[worker].disconnect(); });
  }

 private:
  void fetch(std::string rows, std::optional<RowShape> shape, std::vector<std::string> ids,
             Done<std::vector<Row>> done) {
    submit(std::move(done), timeout_,
           [this, rows = std::move(rows), shape, ids = std::move(ids)](
               SqlSession& session, Deadline& deadline) -> Result<std::vector<Row>> {
             std::vector<Row> found = TRY(session.fetch(rows, shape, ids, deadline));
             for (Row& row : found) {
               if (row.outcome == Row::Outcome::error) row.text = pool_.named(row.text);
             }
             return found;
           });
  }

  template <class T, class Operation>
  void submit(Done<T> done, std::chrono::milliseconds limit, Operation operation) {
    pool_.submit(std::move(done), limit,
                 [this, operation = std::move(operation)](size_t worker, Deadline& deadline) {
                   return operation(sessions_[worker], deadline);
                 });
  }

  const std::chrono::milliseconds timeout_;
  std::vector<SqlSession> sessions_;
  QueryPool pool_;
};

}  // namespace

std::unique_ptr<Origin> make_sql_origin(const OriginOptions& options, const SqlConnector& connect) {
  return std::make_unique<SqlOrigin>(options, connect);
}

void close_idle_connections(Origin& origin) {
  if (auto* const database = dynamic_cast<SqlOrigin*>(&origin)) database->close_idle_connections();
}

}  // namespace seawall::proxy
