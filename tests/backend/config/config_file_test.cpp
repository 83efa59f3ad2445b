#include "backend/config/config_file.h"

#include <gmock/gmock.h>

#include "backend/config/directive.h"
#include "tests/support/servers.h"
#include "wire/acl/users.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

using testing::HasSubstr;

class ConfigFileTest : public testing::Test {
 protected:
  Result<Config> read(std::string_view text, std::string_view options = "") {
    const std::string line = folder.write("redis.conf", text).string() + " " + std::string(options);
    return read_command_line(wire::split(line, " "));
  }

  test::TempFolder folder;
};

TEST_F(ConfigFileTest, ReadsAFileAsWindowsSavesIt) {
  const auto config =
      read("\xEF\xBB\xBFPort 7\r\n\r\n  # a 'comment\r\nMAXMEMORY 2Mb\r\nrequirepass \"a b\"\r\n");
  ASSERT_TRUE(config.ok()) << config.message();
  EXPECT_EQ(config->port, 7);
  EXPECT_EQ(config->maxmemory, 2 << 20);
  EXPECT_EQ(config->requirepass, "a b");
}

TEST_F(ConfigFileTest, IncludesComeInOrderAndTheCommandLineLast) {
  folder.write("a.inc", "port 1\nhz 1\ntimeout 1");
  folder.write("b.inc", "port 2\nhz 2");
  const auto config = read("include " + (folder / "*.inc").string(), "--port 3 --bind ::1 -*");
  ASSERT_TRUE(config.ok()) << config.message();
  EXPECT_EQ(std::tuple(config->timeout, config->hz, config->port), std::tuple(1, 2, 3));
  EXPECT_THAT(config->bind, testing::ElementsAre("::1", "-*"));
}

TEST_F(ConfigFileTest, AMistakeIsNamedByFileAndLine) {
  EXPECT_THAT(read("port 1\nmaxmemroy 1").message(),
              HasSubstr("redis.conf:2: unknown directive \"maxmemroy\""));
  EXPECT_THAT(read("port 99999").message(), HasSubstr(":1: port: argument must be between 0 and"));
  EXPECT_THAT(read("include " + (folder / "redis.conf").string()).message(),
              HasSubstr("too deeply"));
  EXPECT_THAT(read("include nowhere.conf").message(), HasSubstr("cannot read nowhere.conf"));
  EXPECT_THAT(read("requirepass top secret").message(), Not(HasSubstr("secret")));
}

TEST_F(ConfigFileTest, ARewriteKeepsCommentsAndReadsBackTheSame) {
  auto config = read("# mine\nhz 5\nhz 6\nactivedefrag yes\n");
  config->hz = 7;
  config->requirepass = "a \"b\"\n";
  config->pubsub_output.hard = 5;
  ASSERT_TRUE(rewrite_config_file(*config, wire::Users()).ok());
  const std::string text = test::read_file(config->file);
  EXPECT_THAT(text, testing::StartsWith("# mine\nhz 7\nactivedefrag yes\n"));
  const auto again = read(text);
  ASSERT_TRUE(again.ok()) << again.message();
  for (const Directive& directive : all_directives()) {
    EXPECT_EQ(directive.access.get(*again), directive.access.get(*config)) << directive.name;
  }
}

TEST_F(ConfigFileTest, ARewriteDoesNotRepeatIncludedSavePoints) {
  const auto config = read("include " + folder.write("a.inc", "save 7 7").string());
  ASSERT_TRUE(rewrite_config_file(*config, wire::Users()).ok());
  EXPECT_EQ(read(test::read_file(config->file))->save.size(), 1);
}

TEST_F(ConfigFileTest, ARewriteKeepsUsersWhoseWordsHaveQuotes) {
  const auto config = read("");
  wire::Users users;
  ASSERT_TRUE(users.set("o'neil", wire::split("on ~a\"b", " ")).ok());
  ASSERT_TRUE(rewrite_config_file(*config, users).ok());
  const auto again = read(test::read_file(config->file));
  ASSERT_TRUE(again.ok()) << again.message();
  EXPECT_THAT(again->users, testing::Contains(testing::IsSupersetOf({"o'neil", "~a\"b"})));
}

TEST(Spelling, AListKeepsItsBlanks) {
  EXPECT_EQ(spelled("a b", true), "a b");
  EXPECT_EQ(spelled("a ", true), R"("a ")");
  EXPECT_EQ(spelled(" a", true), R"(" a")");
  EXPECT_EQ(spelled("a  b", true), R"("a  b")");
}

}  // namespace
}  // namespace seawall::backend
