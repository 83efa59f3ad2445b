// Runs the README's commands in a copy of the checkout, on free ports.

#include <boost/algorithm/string.hpp>
#include <regex>

#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> all_matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

class Readme : public testing::Test {
 protected:
  Readme() {
    fs::copy(source_folder() / "dev", checkout.path());
    fs::create_directories(checkout / "conf");
    fs::copy(source_folder() / "conf/shop.sql", checkout / "conf");
    checkout.write("conf/quickstart.toml",
                   addresses + read_file(source_folder() / "conf/quickstart.toml"));
    const size_t example = readme.find("```toml\n") + 8;
    checkout.write("own.toml",
                   addresses + readme.substr(example, readme.find("```", example) - example));

    // Installing and building are what has made this test, so here they do nothing.
    fs::create_directories(checkout / "build");
    fs::create_directories(checkout / "bin");
    for (const char* program : {"seawall", "seawall-node", "seawall-load"}) {
      fs::create_symlink(built(program), checkout / "build" / program);
    }
    for (const char* tool : {"bin/cmake", "bin/dpkg-query"}) {
      fs::permissions(checkout.write(tool, "#!/bin/sh\necho installed\n"), fs::perms::owner_all);
    }
  }

  /// Those in blocks and within sentences, in no order.
  std::set<std::string> commands() const {
    const std::string command = R"(((?:\./dev|build/|seawall |redis-cli |curl )[^`#\n]*))";
    std::set<std::string> found;
    for (const char* before : {"`", "\n"}) {
      for (const std::string& one : all_matches(readme, before + command))
        found.insert(boost::trim_copy(one));
    }
    return found;
  }

  loadtest::Launch shell(std::string command) const {
    const std::vector<std::pair<std::string, std::string>> stand_ins{
        {"7379", std::to_string(port)},
        {"7380", std::to_string(admin_port)},
        {"FILE", "own.toml"},
        {"KEY", "product:42"}};
    command = std::regex_replace(command, std::regex("7379|7380|FILE|KEY"), "<$&>");
    for (const auto& [word, value] : stand_ins)
      boost::replace_all(command, "<" + word + ">", value);
    return {.command = {"bash", "-c", command},
            .environment = {fmt::format("PATH={0}/bin:{0}/build:{1}", checkout.path().string(),
                                        std::getenv("PATH"))},
            .folder = checkout.path()};
  }

  const std::string readme = read_file(source_folder() / "README.md");
  const TempFolder checkout;
  const uint16_t port = free_port();
  const uint16_t admin_port = free_port();
  const std::string addresses = fmt::format(
      "gateway.listen = '127.0.0.1:{}'\nadmin.listen = '127.0.0.1:{}'\n", port, admin_port);
};

TEST_F(Readme, ItsCommandsWork) {
  std::set<std::string> listed = commands();
  ASSERT_EQ(listed.erase("./dev run"), 1);
  if (listed.erase("./dev run FILE") > 0) {
    Process own(shell("./dev run FILE"));
    own.wait_for_port(port);
    EXPECT_EQ(own.stop(), 0) << own.output();
  }
  Process shop(shell("./dev run"));
  shop.wait_for_port(port);
  const std::string jobs = run_to_end(shell("./dev help")).output;
  std::string printed;
  for (std::string command : listed) {
    // The other jobs build and test, and so cannot run within a test.
    if (command.starts_with("./dev")) {
      EXPECT_THAT(jobs, HasSubstr(command.substr(0, command.find(' ', 6))));
      continue;
    }
    const bool is_synopsis =
        command.find_first_of("[|") != std::string::npos || command.find(' ') == std::string::npos;
    if (is_synopsis) command = command.substr(0, command.find(' ')) + " --help";
    // In full, these two take minutes.
    if (command.ends_with("seawall-load drill")) command += " --only penetration";
    if (command.find("seawall-load bench") != std::string::npos) command += " --help";
    const auto [exit_code, output] = run_to_end(shell(command));
    EXPECT_EQ(exit_code, 0) << command << "\n" << output;
    EXPECT_THAT(output, Not(StartsWith("ERR"))) << command;
    printed += output;
  }
  EXPECT_THAT(printed, HasSubstr("Canvas anchor"));
}

TEST_F(Readme, ItsLinksLeadSomewhere) {
  const auto links = all_matches(readme, R"(\]\(([^):#]+)[)#])");
  EXPECT_FALSE(links.empty());
  for (const std::string& link : links) EXPECT_TRUE(exists(source_folder() / link)) << link;
}

}  // namespace
}  // namespace seawall::test
