#include "proxy/origin/sql_origin.h"

#include <algorithm>

#include "proxy/origin/sql_session.h"
#include "proxy/origin/workers.h"

namespace seawall::proxy {
namespace {

class SqlOrigin final : public Origin {
 public:
  SqlOrigin(const OriginOptions& options, const SqlConnector& connect)
      : name_(options.name), timeout_(options.timeout), workers_(options) {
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

  OriginLoad load_so_far() const override {
    const std::lock_guard lock(load_mutex_);
    return load_;
  }

 private:
  void fetch(std::string rows, std::optional<RowShape> shape, std::vector<std::string> ids,
             Done<std::vector<Row>> done) {
    submit(std::move(done), timeout_,
           [this, rows = std::move(rows), shape, ids = std::move(ids)](
               SqlSession& session, Deadline& deadline) -> Result<std::vector<Row>> {
             std::vector<Row> found = TRY(session.fetch(rows, shape, ids, deadline));
             for (Row& row : found) {
               if (row.outcome == Row::Outcome::error) row.text = named(row.text);
             }
             return found;
           });
  }

  template <class T, class Operation>
  void submit(Done<T> done, std::chrono::milliseconds limit, Operation operation) {
    const auto finish = [this,
                         done = std::make_shared<Done<T>>(std::move(done))](Result<T> result) {
      (*done)(result.ok() ? std::move(result) : Error(named(result.message())));
    };
    auto run = [this, finish, limit, operation = std::move(operation)](
                   size_t worker, const std::stop_token& stop) {
      Deadline deadline(limit, stop);
      count_start();
      Result<T> result = operation(sessions_[worker], deadline);
      count_end();
      finish(std::move(result));
    };
    workers_.submit({std::move(run), finish});
  }

  /// On one line, since it may end up in a log or a RESP error.
  std::string named(std::string_view message) const {
    std::string line = fmt::format("origin {}: {}", name_, message);
    std::replace_if(
        line.begin(), line.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
    return line;
  }

  void count_start() {
    const std::lock_guard lock(load_mutex_);
    ++load_.queries;
    load_.peak_queries = std::max(load_.peak_queries, ++running_);
  }

  void count_end() {
    const std::lock_guard lock(load_mutex_);
    --running_;
  }

  const std::string name_;
  const std::chrono::milliseconds timeout_;
  std::vector<SqlSession> sessions_;
  mutable std::mutex load_mutex_;
  OriginLoad load_;
  size_t running_ = 0;
  Workers workers_;  ///< Last, so that its threads end before what they use.
};

}  // namespace

std::unique_ptr<Origin> make_sql_origin(const OriginOptions& options, const SqlConnector& connect) {
  return std::make_unique<SqlOrigin>(options, connect);
}

}  // namespace seawall::proxy
