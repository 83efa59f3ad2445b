#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

struct sqlite3;

namespace seawall::loadtest {

/// One connection to a SQLite file, as an application would have. The file is made if need be.
class Database {
 public:
  explicit Database(const std::filesystem::path& file);

  /// Runs any number of statements, and gives the first value that they select.
  std::optional<std::string> run(const std::string& sql);

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace seawall::loadtest
