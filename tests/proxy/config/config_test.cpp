#include "proxy/config/config.h"

#include <gmock/gmock.h>

#include "loadtest/harness/temp_folder.h"
#include "proxy/config/explain.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string shop = "[origin.shop]\nurl = 'sqlite:shop.db'\n";
const std::string rule = "[[rule]]\nmatch = 'p:*'\n";
const std::string rule_on_shop = shop + rule + "origin = 'shop'\nrows = 'SELECT 1'\n";

Config parsed(const std::string& text) {
  auto config = parse_config(text, "f.toml");
  if (!config.ok()) throw std::invalid_argument(config.message());
  return config.take();
}

std::string refusal(const std::string& text) {
  const auto config = parse_config(text, "f.toml");
  return config.ok() ? "accepted" : config.message();
}

TEST(Config, ARuleNeedsOnlyItsMatch) {
  const Config config = parsed("\xef\xbb\xbf[[rule]]\r\nmatch = 'p:*'\r\n");
  EXPECT_EQ(config.listen.at(0).text(), "127.0.0.1:7379");
  ASSERT_EQ(config.rules.size(), 1);
  EXPECT_EQ(config.rules[0].jitter, 0.1);
  EXPECT_EQ(config.rules[0].max_wait, 2s);
  EXPECT_EQ(config.rules[0].place, "f.toml:1");
}

TEST(Config, AnUnknownKeyGetsItsLineAndTheNearestValidOne) {
  EXPECT_EQ(refusal(rule + "max_wiat = '1s'"),
            R"(f.toml:3: rule.max_wiat: unknown key; the nearest valid one is "max_wait")");
  EXPECT_THAT(refusal("[[rules]]"), HasSubstr(R"(is "rule")"));
  EXPECT_THAT(refusal(rule + "load = { TTL = '1s' }"), HasSubstr(R"(is "ttl")"));
}

TEST(Config, EveryMistakeIsListedInTheOrderOfTheFile) {
  EXPECT_THAT(refusal(rule + "max_wait = 2\njitter = 2\n[gateway]\nthreads = 'x'"),
              testing::MatchesRegex("f.toml:3: .*duration.*\nf.toml:4: .*from 0 to 1\n"
                                    "f.toml:6: .*expected an integer, found string"));
}

TEST(Config, MalformedValuesAreRefused) {
  EXPECT_THAT(refusal("\n[gateway"), StartsWith("f.toml:2: "));
  EXPECT_THAT(refusal("[rule]\nmatch = 'a'"), HasSubstr("[[rule]]"));
  EXPECT_THAT(refusal("[[rule]]"), HasSubstr("rule.match: this key is required"));
  EXPECT_THAT(refusal("gateway.listen = '127.0.0.1'"), HasSubstr("needs a port"));
  EXPECT_THAT(refusal(rule + "on_overload = 'fail'"), HasSubstr(R"("miss", "error")"));
  EXPECT_THAT(refusal(rule + "absent = { hex = 'abc' }"), HasSubstr("hexadecimal"));
  EXPECT_THAT(refusal(rule + "id = { regex = '(' }"), HasSubstr("regular expression"));
  EXPECT_THAT(refusal(rule + "warm = { file = 'no-such.csv' }"), HasSubstr("cannot read"));
}

TEST(Config, CombinationsThatCannotWorkAreRefused) {
  EXPECT_THAT(refusal(rule + "load = { ttl = '1s' }"), HasSubstr("origin and rows"));
  EXPECT_THAT(refusal(rule_on_shop + "load = {}"), HasSubstr("load.ttl: this key is required"));
  EXPECT_THAT(refusal(rule_on_shop + "filter = {}"), HasSubstr("protects nothing"));
  EXPECT_THAT(refusal(rule_on_shop + "warm = { ids = 'q' }"), HasSubstr("need the rule's load"));
  EXPECT_THAT(refusal(shop + rule + "origin = 'shp'"), HasSubstr(R"(the nearest is "shop")"));
  EXPECT_THAT(refusal("[[rule]]\nmatch = '*:*'\nid = 'uuid'"), HasSubstr("exactly one *"));
}

TEST(Config, AProfileSetsDefaultsThatTheRuleMayOverride) {
  const auto of = [](const std::string& lines) { return parsed(rule + lines).rules[0]; };
  EXPECT_EQ(of("profile = 'keyv'").absent.marker, R"({"value":null})");
  EXPECT_EQ(of("profile = 'django'\nabsent = 'error'").absent.kind, AbsentReply::Kind::error);
  EXPECT_EQ(of("profile = 'rails'").max_wait, 800ms);
  EXPECT_EQ(of("profile = 'rails'\nmax_wait = '3s'").max_wait, 3s);
  EXPECT_EQ(of("profile = 'go-zero'").jitter, 0);
  EXPECT_FALSE(of("profile = 'laravel'").refresh_early);
  EXPECT_FALSE(of("profile = 'spring'").match.matches("p:~lock"));
  EXPECT_THAT(refusal(rule + "profile = 'djnago'"), HasSubstr(R"(nearest is "django")"));
}

TEST(Config, AnOriginIsAskedOnlyForWhatItCanDo) {
  const std::string on_http =
      "origin.web.url = 'http://127.0.0.1:1/{id}'\n" + rule + "origin = 'web'\n";
  EXPECT_EQ(refusal(on_http + "load = { ttl = '1s' }"), "accepted");
  EXPECT_THAT(refusal(on_http + "load = { ttl = '1s', as = 'hash' }"), HasSubstr("HTTP"));
  EXPECT_THAT(refusal(on_http + "filter = {}\nabsent = 'error'"), HasSubstr("cannot list"));
  EXPECT_THAT(refusal(rule_on_shop + "feed = { table = 't' }"), HasSubstr("rule.feed: "));
  EXPECT_THAT(refusal(rule + "feed = { table = 't' }"), HasSubstr("needs the rule's origin"));
}

TEST(Config, ARemoteBackendNeedsWhatItsKindUses) {
  const std::string nodes = "[backend]\nnodes = ['127.0.0.1:6379']\n";
  EXPECT_EQ(refusal(nodes + "kind = 'cluster'\nread_from = 'replicas'"), "accepted");
  EXPECT_THAT(refusal(nodes), HasSubstr("is for a remote backend"));
  EXPECT_THAT(refusal(nodes + "kind = 'embedded'"), HasSubstr("remove it, or set kind"));
  EXPECT_THAT(refusal(nodes + "kind = 'sentinel'"), HasSubstr("backend.master"));
  EXPECT_THAT(refusal(nodes + "kind = 'cluster'\nusername = 'a'"), HasSubstr("backend.password"));
  EXPECT_THAT(refusal("[backend]\nkind = 'cluster'\nnodes = []"), HasSubstr("at least one"));
  EXPECT_THAT(refusal(rule + "read_from = 'replicas'"), HasSubstr("has no replicas"));
}

TEST(Config, OffLoopbackAPasswordIsRequired) {
  EXPECT_THAT(refusal("gateway.listen = '0.0.0.0:1'"), HasSubstr("password is required"));
  EXPECT_THAT(refusal("gateway = { listen = '[::]:1', password = '' }"), HasSubstr("empty"));
  EXPECT_EQ(refusal("gateway = { listen = '0.0.0.0:1', password = 'x' }"), "accepted");
  EXPECT_EQ(refusal("gateway.listen = '[0::1]:1'"), "accepted");
}

TEST(Config, AnAddressMayBeASocketAndANodeAName) {
  const Config config =
      parse_config(
          "gateway.listen = ['unix:run/a.sock', 'localhost:1']\n"
          "backend = { kind = 'standalone', nodes = ['cache.example:2', 'unix:/b.sock'] }",
          "/etc/f.toml")
          .take();
  EXPECT_THAT(config.listen,
              testing::ElementsAre(Address{"unix:/etc/run/a.sock"}, Address{"127.0.0.1", 1}));
  EXPECT_THAT(config.backend.nodes,
              testing::ElementsAre(Address{"cache.example", 2}, Address{"unix:/b.sock"}));
  EXPECT_THAT(refusal("gateway.listen = []"), HasSubstr("at least one"));
  EXPECT_THAT(refusal("gateway.listen = ['[::1]:1', '[0::1]:1']"), HasSubstr("twice"));
  EXPECT_THAT(refusal("gateway.listen = 'unix:/" + std::string(200, 'a') + "'"),
              HasSubstr("107 bytes"));
  EXPECT_THAT(refusal("gateway.socket_mode = 660"), HasSubstr("0o660"));
  EXPECT_THAT(refusal("backend = { kind = 'cluster', nodes = ['rediss://:hunter2@cache:1'] }"),
              AllOf(HasSubstr("not a URL"), Not(HasSubstr("hunter2"))));
}

TEST(Config, StringsReadTheEnvironment) {
  setenv("SEAWALL_TEST_SECRET", "hunter2", 1);
  EXPECT_EQ(parsed("gateway.password = '$a${SEAWALL_TEST_SECRET}b'").password, "$ahunter2b");
  EXPECT_THAT(refusal("gateway.password = '${SEAWALL_UNSET}'"),
              HasSubstr("SEAWALL_UNSET is not set"));
  EXPECT_THAT(refusal("origin.a.url = 'oracle://u:${SEAWALL_TEST_SECRET}@h'"),
              AllOf(StartsWith("f.toml:1"), Not(HasSubstr("hunter2"))));
}

TEST(Config, RelativePathsStartAtTheFilesFolder) {
  const loadtest::TempFolder folder;
  const auto csv = folder.write("hot.csv", "");
  const auto config = load_config(folder.write("f.toml", rule + "warm = { file = 'hot.csv' }"));
  ASSERT_TRUE(config.ok()) << config.message();
  EXPECT_EQ(config->rules[0].warm.value_or(WarmConfig()).file, csv);
  EXPECT_THAT(load_config(folder.path()).message(), HasSubstr("Is a directory"));
}

TEST(Explain, NamesTheFirstRuleThatTakesAKeyAndWhatItDoes) {
  const Config config = parsed(rule_on_shop + "id = 'integer'\nload = { ttl = '10m' }\n" +
                               "[[rule]]\nmatch = 'p*'\n[[rule]]\nmatch = 'q*'\ndb = 3");
  EXPECT_THAT(explain(config, 0, "p:7"), AllOf(HasSubstr(R"("p:*" (f.toml:3))"), HasSubstr("10m")));
  EXPECT_THAT(explain(config, 0, "p:x"), HasSubstr("is not an integer"));
  EXPECT_THAT(explain(config, 0, "p:" + std::string(70'000, '1')), HasSubstr("longer than 64 kB"));
  EXPECT_THAT(explain(config, 0, "pa"), HasSubstr("cache-aside"));
  EXPECT_THAT(explain(config, 0, "q"), AllOf(HasSubstr("no rule"), HasSubstr("--db 3")));
}

}  // namespace
}  // namespace seawall::proxy
