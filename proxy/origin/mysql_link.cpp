#include "proxy/origin/mysql_link.h"

#include <errmsg.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <thread>

#include "wire/numbers.h"

namespace seawall::proxy {
namespace {

using namespace std::literals;

thread_local const Deadline* current_deadline = nullptr;

/// The library's own time limits are whole seconds for each read; this takes their place.
int wait_for_socket(my_socket socket, my_bool to_read, int /*limit*/) {
  pollfd watch{.fd = socket, .events = static_cast<short>(to_read ? POLLIN : POLLOUT)};
  while (current_deadline && !current_deadline->passed()) {
    if (poll(&watch, 1, Deadline::check_interval.count()) > 0) return 1;
  }
  errno = ETIMEDOUT;
  return 0;
}

bool has_attribute(const MYSQL_FIELD& field, mariadb_field_attr_t attribute,
                   std::string_view value) {
  MARIADB_CONST_STRING text{};
  return mariadb_field_attr(&text, &field, attribute) == 0 && text.str &&
         std::string_view(text.str, text.length) == value;
}

/// MySQL has no type for UUIDs, and keeps them in a BINARY(16).
bool is_packed_uuid(const MYSQL_FIELD& field) {
  constexpr unsigned binary_charset = 63;
  return field.type == MYSQL_TYPE_STRING && field.charsetnr == binary_charset && field.length == 16;
}

Cell::Kind kind_of(const MYSQL_FIELD& field) {
  if (field.type == MYSQL_TYPE_JSON ||
      has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json")) {
    return Cell::Kind::json;
  }
  // Leading zeros are not JSON.
  const bool is_number =
      IS_NUM(field.type) && !(field.flags & ZEROFILL_FLAG) && field.type != MYSQL_TYPE_TIMESTAMP;
  return is_number ? Cell::Kind::number : Cell::Kind::text;
}

bool bind_parameters(MYSQL_STMT* statement, std::span<const MysqlLink::Parameter> parameters,
                     std::vector<uint64_t>& numbers) {
  std::vector<MYSQL_BIND> binds(parameters.size());
  numbers.resize(parameters.size());
  for (size_t at = 0; at < parameters.size(); ++at) {
    const std::string& text = parameters[at].text;
    binds[at] = {.buffer = const_cast<char*>(text.data()),
                 .buffer_length = text.size(),
                 .buffer_type = parameters[at].type};
    if (parameters[at].type != MYSQL_TYPE_LONGLONG) continue;
    const bool negative = text.starts_with('-');
    std::from_chars(text.data() + negative, text.data() + text.size(), numbers[at]);
    if (negative) numbers[at] = -numbers[at];
    binds[at].buffer = &numbers[at];
    binds[at].is_unsigned = static_cast<my_bool>(!negative);
  }
  return parameters.empty() || mysql_stmt_bind_param(statement, binds.data()) == 0;
}

/// A statement's current row, with every value as text, and a packed id as its UUID.
class RowReader {
 public:
  RowReader(MYSQL_STMT* statement, std::span<const MYSQL_FIELD> fields)
      : statement_(statement), fields_(fields), values_(fields.size()), binds_(fields.size()) {
    for (size_t at = 0; at < fields.size(); ++at) {
      Value& value = values_[at];
      binds_[at] = {.length = &value.size,
                    .is_null = &value.is_null,
                    .buffer = value.small.data(),
                    .buffer_length = value.small.size(),
                    .buffer_type = MYSQL_TYPE_STRING};
      cells_.push_back({.column = fields[at].name});
    }
    mysql_stmt_bind_result(statement, binds_.data());
  }

  std::span<const Cell> cells() {
    for (unsigned at = 0; at < values_.size(); ++at) {
      Value& value = values_[at];
      cells_[at].kind = value.is_null ? Cell::Kind::null : kind_of(fields_[at]);
      cells_[at].text = {value.small.data(), value.is_null ? 0 : value.size};
      if (at == 0 && is_packed_uuid(fields_[at]) && !value.is_null) {
        value.large = unpacked_uuid(cells_[at].text);
        cells_[at].text = value.large;
      }
      if (cells_[at].text.size() <= value.small.size()) continue;
      value.large.resize(value.size);
      MYSQL_BIND whole = binds_[at];
      whole.buffer = value.large.data();
      whole.buffer_length = value.large.size();
      mysql_stmt_fetch_column(statement_, &whole, at, 0);
      cells_[at].text = value.large;
    }
    return cells_;
  }

 private:
  struct Value {
    std::array<char, 512> small;
    std::string large;
    unsigned long size = 0;
    my_bool is_null = 0;
  };

  MYSQL_STMT* statement_;
  std::span<const MYSQL_FIELD> fields_;
  std::vector<Value> values_;
  std::vector<MYSQL_BIND> binds_;
  std::vector<Cell> cells_;
};

}  // namespace

Result<Url> parse_mysql_url(const std::string& text) {
  std::optional<Url> url = parse_url(text);
  // An unescaped @ or / in a password moves part of it into a field that error messages show.
  if (!url || url->path.find('@') != std::string::npos ||
      std::count(text.begin(), text.end(), '@') > 1) {
    return Error(
        "the URL is not mysql://USER:PASSWORD@HOST:PORT/DATABASE; in a password, write @ "
        "as %40, / as %2F, # as %23 and % as %25");
  }
  for (const auto& [name, value] : url->options) {
    if (name == "socket" || name == "ssl-ca" ||
        (name == "ssl" && (value == "true" || value == "false")))
      continue;
    return Error("the URL's options are socket=PATH, ssl=true, ssl=false and ssl-ca=FILE");
  }
  url->path.erase(0, 1);
  if (url->host.starts_with('[')) url->host = url->host.substr(1, url->host.size() - 2);
  return std::move(*url);
}

std::string unpacked_uuid(std::string_view bytes) {
  std::string packed(bytes);
  packed.resize(16);
  return canonical_uuid(boost::algorithm::hex(packed)).value_or(packed);
}

std::string mysql_name(std::string_view name) {
  return "`" + boost::replace_all_copy(std::string(name), "`", "``") + "`";
}

MysqlLink::Patience::Patience(const Deadline& deadline) { current_deadline = &deadline; }

MysqlLink::Patience::~Patience() { current_deadline = nullptr; }

Status MysqlLink::open(const Url& url, const Deadline& deadline) {
  const Patience patience(deadline);
  url_ = url;
  connection_.reset(mysql_init(nullptr));
  MYSQL* mysql = handle();
  const auto option = [&url](const char* name) {
    const auto found = url.options.find(name);
    return found == url.options.end() ? nullptr : found->second.c_str();
  };
  // Any limit makes the library wait through `wait_for_socket`; TLS also needs it as a last resort.
  const unsigned seconds = 60;
  const unsigned protocol = option("socket") ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  const unsigned off = 0;
  const auto secure =
      static_cast<my_bool>(option("ssl-ca") || (option("ssl") && option("ssl") == "true"sv));
  for (const auto limit :
       {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_optionsv(mysql, limit, &seconds);
  }
  mysql_optionsv(mysql, MARIADB_OPT_IO_WAIT, wait_for_socket);
  mysql_optionsv(mysql, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_optionsv(mysql, MYSQL_OPT_LOCAL_INFILE, &off);
  mysql_optionsv(mysql, MYSQL_OPT_SSL_ENFORCE, &secure);
  mysql_optionsv(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &secure);
  if (option("ssl-ca")) mysql_optionsv(mysql, MYSQL_OPT_SSL_CA, option("ssl-ca"));
  mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  // Otherwise every query would see the database as it was at the connection's first.
  mysql_optionsv(mysql, MYSQL_INIT_COMMAND, "SET autocommit = 1");
  if (mysql_real_connect(mysql, option("socket") ? "localhost" : url.host.c_str(), url.user.c_str(),
                         url.password.c_str(), url.path.c_str(),
                         wire::parse_integer(url.port).value_or(0), option("socket"), 0)) {
    return {};
  }
  Error error = deadline.passed() ? deadline.error() : Error(mysql_error(mysql));
  const bool tls_failed = mysql_errno(mysql) == CR_SSL_CONNECTION_ERROR;
  connection_.reset();
  if (!tls_failed) return error;
  return fail("{} (set the origin's ca, or add ssl=false to its URL)", error.message());
}

bool MysqlLink::usable() {
  if (!connection_) return false;
  pollfd watch{.fd = mysql_get_socket(handle()), .events = POLLRDHUP};
  return watch.fd >= 0 && poll(&watch, 1, 0) == 0;
}

Result<std::vector<MysqlLink::Column>> MysqlLink::query(const std::string& sql,
                                                        std::span<const Parameter> parameters,
                                                        const SqlConnection::OnRow& on_row,
                                                        const Deadline& deadline) {
  if (!connection_) return Error("the connection is closed");
  const Patience patience(deadline);
  MYSQL_STMT* statement = mysql_stmt_init(handle());
  bool finished = true;
  auto columns = run(statement, sql, parameters, on_row, finished);
  const bool late = !columns.ok() && deadline.passed();
  // Closing a statement reads the rest of its result, so the connection has to go first.
  if (late || !finished) abandon();
  mysql_stmt_close(statement);
  return late ? deadline.error() : std::move(columns);
}

Result<std::vector<MysqlLink::Column>> MysqlLink::run(MYSQL_STMT* statement, const std::string& sql,
                                                      std::span<const Parameter> parameters,
                                                      const SqlConnection::OnRow& on_row,
                                                      bool& finished) {
  if (mysql_stmt_prepare(statement, sql.data(), sql.size()))
    return Error(mysql_stmt_error(statement));
  if (mysql_stmt_param_count(statement) != parameters.size()) {
    return Error("the query has a ? of its own");
  }
  std::vector<uint64_t> numbers;
  if (!bind_parameters(statement, parameters, numbers) || mysql_stmt_execute(statement)) {
    return Error(mysql_stmt_error(statement));
  }
  const std::span<const MYSQL_FIELD> fields(mariadb_stmt_fetch_fields(statement),
                                            mysql_stmt_field_count(statement));
  std::vector<Column> columns;
  for (const MYSQL_FIELD& field : fields) {
    columns.push_back(
        {field.name, field.type, field.flags,
         is_packed_uuid(field) || has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid")});
  }
  if (fields.empty()) return columns;
  RowReader reader(statement, fields);
  for (int code = 0; finished && (code = mysql_stmt_fetch(statement)) != MYSQL_NO_DATA;) {
    if (code != 0 && code != MYSQL_DATA_TRUNCATED) return Error(mysql_stmt_error(statement));
    finished = on_row(reader.cells());
  }
  return columns;
}

Result<std::vector<std::string>> MysqlLink::row(const std::string& sql, const Deadline& deadline,
                                                std::span<const Parameter> parameters) {
  std::vector<std::string> texts;
  TRY(query(sql, parameters, keep_last_row(texts), deadline));
  return texts;
}

void MysqlLink::abandon() {
  // A server goes on with a query whose client has left, so it must be told.
  std::thread([url = url_, id = mysql_thread_id(handle())] {
    const Deadline deadline(2s, {});
    MysqlLink link;
    if (!link.open(url, deadline).ok()) return;
    const Patience patience(deadline);
    mysql_query(link.handle(), fmt::format("KILL {}", id).c_str());
  }).detach();
  ::shutdown(mysql_get_socket(handle()), SHUT_RDWR);
  connection_.reset();
}

}  // namespace seawall::proxy
