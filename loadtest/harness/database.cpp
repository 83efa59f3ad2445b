#include "loadtest/harness/database.h"

#include <sqlite3.h>

#include "loadtest/harness/failure.h"
#include "loadtest/harness/wait.h"

namespace seawall::loadtest {

Database::Database(const std::filesystem::path& file) : connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open(file.c_str(), &connection);
  connection_.reset(connection);
  if (code != SQLITE_OK) throw failure("cannot open {}: {}", file.string(), sqlite3_errstr(code));
  sqlite3_busy_timeout(connection, static_cast<int>(patience.count()));
}

std::optional<std::string> Database::run(const std::string& sql) {
  std::optional<std::string> first;
  const auto keep_first = [](void* context, int /*count*/, char** values, char** /*names*/) {
    auto& kept = *static_cast<std::optional<std::string>*>(context);
    if (!kept && values[0]) kept = values[0];
    return 0;
  };
  if (sqlite3_exec(connection_.get(), sql.c_str(), keep_first, &first, nullptr) != SQLITE_OK) {
    throw failure("SQLite: {}", sqlite3_errmsg(connection_.get()));
  }
  return first;
}

}  // namespace seawall::loadtest
