#include "proxy/origin/postgres_link.h"

#include <poll.h>

#include <array>
#include <thread>

#include "proxy/origin/text.h"

namespace seawall::proxy {
namespace {

/// `spare` holds the text if it had to be decoded.
Cell cell_of(const PGresult* row, int column, std::string& spare) {
  const char* name = PQfname(row, column);
  if (PQgetisnull(row, 0, column)) return {name, Cell::Kind::null};
  const std::string_view text(PQgetvalue(row, 0, column), PQgetlength(row, 0, column));
  switch (PQftype(row, column)) {
    case pg_type::int2:
    case pg_type::int4:
    case pg_type::int8:
    case pg_type::float4:
    case pg_type::float8:
    case pg_type::numeric: return {name, Cell::Kind::number, text};
    case pg_type::boolean: return {name, Cell::Kind::boolean, text == "t" ? "true" : "false"};
    case pg_type::json:
    case pg_type::jsonb: return {name, Cell::Kind::json, text};
    case pg_type::bytea: return {name, Cell::Kind::text, spare = decode_bytea(text.data())};
    default: return {name, Cell::Kind::text, text};
  }
}

std::string_view error_field(const PGresult* answer, int field) {
  const char* text = PQresultErrorField(answer, field);
  return text ? text : "";
}

std::string_view first_line(std::string_view text) { return trim(text.substr(0, text.find('\n'))); }

}  // namespace

std::string decode_bytea(const char* text) {
  size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
  return {bytes.get(), bytes.get() + size};
}

Status PostgresLink::open(const std::string& url, const Deadline& deadline, bool for_replication) {
  // The URL overrides what stands before it, and is overridden by what follows.
  const std::array<const char*, 6> names = {
      "fallback_application_name", "keepalives_idle", "dbname",
      "client_encoding",           "replication",     nullptr};
  const std::array<const char*, 6> values = {
      "seawall", "60", url.c_str(), "UTF8", for_replication ? "database" : "", nullptr};
  connection_.reset(PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(connection_.get()) == CONNECTION_BAD) return lost();
  PQsetNoticeProcessor(
      connection_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);

  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
    TRY(wait(state == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline));
    state = PQconnectPoll(connection_.get());
    if (state != PGRES_POLLING_FAILED) continue;
    Error error = lost();
    if (error.message().find("SSL") == std::string::npos) return error;
    return fail("{} (set the origin's ca, or add sslmode=disable to its URL)", error.message());
  }
  return PQsetnonblocking(connection_.get(), 1) == 0 ? Status() : lost();
}

bool PostgresLink::usable() {
  if (!connection_) return false;
  pollfd watch{.fd = PQsocket(connection_.get()), .events = POLLRDHUP};
  return PQstatus(connection_.get()) == CONNECTION_OK && poll(&watch, 1, 0) == 0;
}

Result<std::vector<PostgresLink::Column>> PostgresLink::query(
    const std::string& sql, const std::optional<std::string>& parameter,
    const SqlConnection::OnRow& on_row, const Deadline& deadline) {
  failed_on_data_ = false;
  const char* value = parameter ? parameter->c_str() : nullptr;
  const int sent = parameter ? PQsendQueryParams(connection_.get(), sql.c_str(), 1, nullptr, &value,
                                                 nullptr, nullptr, 0)
                             : PQsendQuery(connection_.get(), sql.c_str());
  if (!sent || !PQsetSingleRowMode(connection_.get())) return lost();

  std::vector<Column> columns;
  std::vector<Cell> cells;
  std::vector<std::string> spares;
  Status status;
  while (true) {
    const Answer answer = TRY(next_answer(deadline));
    if (!answer) break;
    const int count = PQnfields(answer.get());
    const ExecStatusType kind = PQresultStatus(answer.get());
    if (kind == PGRES_SINGLE_TUPLE) {
      cells.resize(count);
      spares.resize(count);
      for (int i = 0; i < count; ++i) cells[i] = cell_of(answer.get(), i, spares[i]);
      if (on_row(cells)) continue;
      abandon();
      break;
    }
    if (kind == PGRES_TUPLES_OK) {
      for (int i = 0; i < count; ++i) {
        columns.push_back({PQfname(answer.get(), i), PQftype(answer.get(), i)});
      }
    } else if (kind == PGRES_FATAL_ERROR) {
      failed_on_data_ = error_field(answer.get(), PG_DIAG_SQLSTATE).starts_with("22");
      status = Error(first_line(PQresultErrorMessage(answer.get())));
    } else if (kind != PGRES_COMMAND_OK) {
      abandon();
      return fail("the query is not a SELECT");
    }
  }
  TRY(std::move(status));
  return columns;
}

Status PostgresLink::start_stream(const std::string& command, const Deadline& deadline) {
  if (!PQsendQuery(connection_.get(), command.c_str())) return lost();
  const Answer answer = TRY(next_answer(deadline));
  return PQresultStatus(answer.get()) == PGRES_COPY_BOTH ? Status() : lost();
}

Result<std::string> PostgresLink::receive() {
  char* bytes = nullptr;
  int size = PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
  if (size == 0) {
    pollfd watch{.fd = PQsocket(connection_.get()), .events = POLLIN};
    poll(&watch, 1, Deadline::check_interval.count());
    if (!PQconsumeInput(connection_.get())) return lost();
    size = PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
  }
  const std::unique_ptr<char, void (*)(void*)> owned(bytes, PQfreemem);
  if (size >= 0) return std::string(bytes, bytes + size);
  // The server's reason is in the result that ends the stream.
  if (size == -1 && !PQisBusy(connection_.get())) PQclear(PQgetResult(connection_.get()));
  return *PQerrorMessage(connection_.get()) ? lost() : Error("the server ended the stream");
}

Status PostgresLink::send(std::string_view message) {
  const int queued =
      PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size()));
  return queued >= 0 && PQflush(connection_.get()) >= 0 ? Status() : lost();
}

Result<PostgresLink::Answer> PostgresLink::next_answer(const Deadline& deadline) {
  while (PQisBusy(connection_.get())) {
    const int unsent = PQflush(connection_.get());
    if (unsent < 0) return lost();
    if (Status ready = wait(unsent ? POLLIN | POLLOUT : POLLIN, deadline); !ready.ok()) {
      abandon();
      return ready.take_error();
    }
    if (!PQconsumeInput(connection_.get())) return lost();
  }
  return Answer(PQgetResult(connection_.get()), PQclear);
}

Status PostgresLink::wait(short events, const Deadline& deadline) {
  pollfd watch{.fd = PQsocket(connection_.get()), .events = events};
  while (!deadline.passed()) {
    if (poll(&watch, 1, Deadline::check_interval.count()) > 0) return {};
  }
  return deadline.error();
}

Error PostgresLink::lost() {
  Error error(first_line(PQerrorMessage(connection_.get())));
  close();
  return error;
}

void PostgresLink::abandon() {
  // A server goes on with a query whose client has left, so it must be told. That blocks while the
  // server is frozen; but then no new connection is made either, so these threads stay few.
  std::thread([connection = std::move(connection_)] {
    PGcancel* request = PQgetCancel(connection.get());
    std::array<char, 256> ignored_error;
    PQcancel(request, ignored_error.data(), ignored_error.size());
    PQfreeCancel(request);
  }).detach();
}

}  // namespace seawall::proxy
