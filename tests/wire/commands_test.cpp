#include <gtest/gtest.h>

#include "wire/acl/permissions.h"
#include "wire/commands/keys.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

std::string keys_of(std::string_view line) {
  const auto words = split(line, " ");
  std::string keys;
  for_each_key(find_command(words), words, [&](size_t index, uint16_t) { keys += words[index]; });
  return keys;
}

TEST(CommandTable, FindsEveryRowInAnyLetterCase) {
  for (const Command& command : all_commands().subspan(1)) {
    const std::string name = upper(command.name);
    EXPECT_EQ(&find_command(split(name, "|")), &command) << name;
    EXPECT_EQ(command_named(command.name), &command);
  }
  for (const auto name : std::initializer_list<std::string_view>{
           "", "gett", "g\xc5t", {"\0get", 4}, "zrangebyscorx"}) {
    EXPECT_EQ(find_command({&name, 1}).id, unknown_command_id);
  }
}

TEST(CommandTable, FindsKeysEvenWhenOperandsLookLikeKeywords) {
  EXPECT_EQ(keys_of("mset a 1 b 2"), "ab");
  EXPECT_EQ(keys_of("blpop a b 0"), "ab");
  EXPECT_EQ(keys_of("zunionstore a 2 b c weights 1 2"), "abc");
  EXPECT_EQ(keys_of("eval script 9 a"), "");
  EXPECT_EQ(keys_of("eval script -1 a"), "");
  EXPECT_EQ(keys_of("xreadgroup count 1 group streams streams streams a b > >"), "ab");
  EXPECT_EQ(keys_of("sort a by store get store store x store b"), "ab");
  EXPECT_EQ(keys_of("georadius a 0 0 1 m store x storedist b"), "ab");
}

std::string verdict(std::string_view rules, std::string_view line) {
  Permissions permissions(false);
  if (const Status status = permissions.apply(split(rules, " ")); !status.ok())
    return status.message();
  const auto words = split(line, " ");
  const auto denial = permissions.check(Request::of(words));
  return denial ? "no " + denial->object : "yes";
}

TEST(Permissions, CheckCommandsKeysAndChannels) {
  EXPECT_EQ(verdict("+@read ~a*", "get ab"), "yes");
  EXPECT_EQ(verdict("+@read ~a*", "mget ab b"), "no b");
  EXPECT_EQ(verdict("+@all -@write ~*", "set a 1"), "no set");
  EXPECT_EQ(verdict("+config -config|set", "config set a b"), "no config|set");
  EXPECT_EQ(verdict("+select|1", "select 1"), "yes");
  EXPECT_EQ(verdict("+select|1", "select 2"), "no select");
  EXPECT_EQ(verdict("+set %W~a", "set a 1"), "yes");
  EXPECT_EQ(verdict("+set %W~a", "set a 1 get"), "no a");
  EXPECT_EQ(verdict("+@all &n*", "publish news hi"), "yes");
  EXPECT_EQ(verdict("+@all &n*", "psubscribe ne*"), "no ne*");
}

TEST(Permissions, ARequestMustFitOneSelectorWhole) {
  EXPECT_EQ(verdict("+get ~a (+mget ~b)", "mget b"), "yes");
  EXPECT_EQ(verdict("+mget ~a (+mget ~b)", "mget a b"), "no b");
}

TEST(Permissions, TheirDescriptionMakesThemAgain) {
  Permissions first(false);
  ASSERT_TRUE(
      first.apply(split("on >secret +@all -@admin +config|get %R~a &c (+get ~z)", " ")).ok());
  const std::string description = first.describe();
  EXPECT_EQ(description.find("secret"), std::string::npos);
  Permissions second(true);
  ASSERT_TRUE(second.apply(split(description, " ")).ok());
  EXPECT_EQ(second.describe(), description);
  EXPECT_TRUE(second.accepts("secret"));
  EXPECT_FALSE(second.accepts("Secret"));
}

}  // namespace
}  // namespace seawall::wire
