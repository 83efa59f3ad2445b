#include <fmt/core.h>
#include <gmock/gmock.h>

#include <regex>

#include "proxy/config/keys.h"
#include "tests/support/servers.h"

namespace seawall::proxy {
namespace {

/// The keys in the first column of the tables under headings such as `[backend]`, in full, and the
/// tables that hold them.
std::set<std::string> documented_keys() {
  std::istringstream page(test::read_file(test::source_folder() / "docs/configuration.md"));
  const std::regex heading(R"(## `\[+([\w.]+)\]+`)");
  const std::regex name(R"(`([\w.]+)`)");
  std::set<std::string> keys;
  std::string table;
  for (std::string line; std::getline(page, line);) {
    if (std::smatch found; line.starts_with("## ")) {
      table = std::regex_match(line, found, heading) ? found.str(1) : "";
    }
    if (table.empty() || !line.starts_with("| `")) continue;
    const std::string cell = line.substr(0, line.find(" | "));
    for (std::sregex_iterator at(cell.begin(), cell.end(), name); at != std::sregex_iterator();
         ++at) {
      std::string key = table + "." + at->str(1);
      for (; keys.insert(key), key.find('.') != std::string::npos;) key.erase(key.rfind('.'));
    }
  }
  return keys;
}

TEST(Reference, HasEveryKeyThatTheParserTakesAndNoOther) {
  std::set<std::string> documented = documented_keys();
  // With each key made a table, the parser opens every table that it knows.
  std::string file;
  for (const std::string& key : documented) {
    if (key == "backend.kind") continue;
    file += key == "rule" ? "[[rule]]\n" : fmt::format("[{}]\n", key);
    if (key == "backend") file += "kind = 'sentinel'\n";
  }
  documented.erase("origin.NAME");
  EXPECT_THAT(keys_allowed_in(file), testing::ContainerEq(documented));
}

}  // namespace
}  // namespace seawall::proxy
