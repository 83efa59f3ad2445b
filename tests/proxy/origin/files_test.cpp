#include <gmock/gmock.h>

#include "proxy/origin/ids_file.h"
#include "proxy/origin/warm_file.h"
#include "tests/support/servers.h"

namespace seawall::proxy {
namespace {

using testing::HasSubstr;

/// Each id followed by a space, or the error.
std::string ids_in(std::string_view content) {
  const test::TempFolder folder;
  std::string ids;
  const auto count = read_ids_file(folder.write("ids.txt", content), [&](std::string_view id) {
    ids += fmt::format("{} ", id);
    return true;
  });
  return count.ok() ? ids : count.message();
}

/// Each row as "key=value/milliseconds ", or the error.
std::string rows_in(std::string_view content) {
  const test::TempFolder folder;
  std::string rows;
  const auto count = read_warm_file(folder.write("hot.csv", content), [&](const WarmRow& row) {
    rows += fmt::format("{}={}/{} ", row.key, row.value, row.ttl ? row.ttl->count() : 0);
    return true;
  });
  return count.ok() ? rows : count.message();
}

std::string utf16(std::u16string_view text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

TEST(IdsFile, WhatFitsIsReadBackAsItWasWritten) {
  std::vector<std::string_view> ids{"1", "caf\xe9", "\"a\"", " 2", "", "3\n4", "é,b"};
  std::erase_if(ids, std::not_fn(fits_ids_file));
  const test::TempFolder folder;
  ASSERT_TRUE(write_ids_file(folder / "ids.txt", ids).ok());
  EXPECT_EQ(ids_in(test::read_file(folder / "ids.txt")), "1 \"a\" é,b ");
}

TEST(IdsFile, ReadsAlikeHoweverItWasSaved) {
  for (const std::string& content :
       std::vector<std::string>{"1\né\n", "1\né", "\ufeff1\r\né\r\n", "1\ré\r",
                                "\n 1\t\n\n\"\"\n\"é\"\n", utf16(u"\ufeff1\r\né\r\n")}) {
    EXPECT_EQ(ids_in(content), "1 é ") << content;
  }
  EXPECT_EQ(ids_in(""), "");
}

TEST(IdsFile, ReadsAcrossChunks) {
  std::u16string content = u"\ufeff";
  std::string expected;
  for (int i = 0; i < 50'000; ++i) {
    content += u"a😀\r\n";
    expected += "a😀 ";
  }
  EXPECT_TRUE(ids_in(utf16(content)) == expected);
}

TEST(IdsFile, NamesWhatItCannotRead) {
  EXPECT_THAT(ids_in("1\r\n\xe9\r\n"), HasSubstr("ids.txt:2: this is not UTF-8"));
  EXPECT_THAT(ids_in(utf16(u"1\n2\n")), HasSubstr("ids.txt:1: this is not UTF-8"));
  const test::TempFolder folder;
  const auto take = [](std::string_view /*id*/) { return true; };
  EXPECT_THAT(read_ids_file(folder / "none", take).message(), HasSubstr("none: No such file"));
  EXPECT_THAT(read_ids_file(folder.path(), take).message(), HasSubstr("Is a directory"));
}

TEST(WarmFile, ReadsAlikeHoweverItWasSaved) {
  for (const std::string& content : std::vector<std::string>{
           "p:1,\"a,b\",60\np:2,é",
           "\xef\xbb\xbfkey,value,ttl\r\np:1,\"a,b\",1m\r\n,,\r\n\r\np:2,é,\r\n",
           "p:1;a,b;60.0;\np:2;é;;\n",
           "key,value,ttl,note\np:1,\"a,b\",6.00E+01,top\np:2,é,,new\n",
           "sep=;\np:1;a,b;60\np:2;é\n",
           "Hot keys, March\n\n TTL ,Key,VALUE\n60, p:1, \"a,b\"\n,p:2,é\n",
           "p:1,\"a,b\",60\nkey,value,ttl\np:2,é\n",
           utf16(u"\ufeffkey\tvalue\tttl\r\np:1\ta,b\t60\r\np:2\té\t\r\n"),
       }) {
    EXPECT_EQ(rows_in(content), "p:1=a,b/60000 p:2=é/0 ") << content;
  }
}

TEST(WarmFile, KeepsValuesWhole) {
  EXPECT_EQ(rows_in("a,\"x\n\n\"\"y\"\" \"\nb,{\"n\":1}\nc,\n"),
            "a=x\n\n\"y\" /0 b={\"n\":1}/0 c=/0 ");
  EXPECT_EQ(rows_in("key,value\n"), "");
}

TEST(WarmFile, NamesTheLineOfABrokenRow) {
  const std::string good = "a,\"two\r\nlines\"\r\n\r\n";
  EXPECT_THAT(rows_in("key,body\na,b\n"), HasSubstr("hot.csv:1: the header must name"));
  EXPECT_THAT(rows_in("key,value,expiry\na,b,5\n"), HasSubstr("hot.csv:2: cell 3"));
  EXPECT_THAT(rows_in(good + "b\n"), HasSubstr("hot.csv:4: the row has no value"));
  EXPECT_THAT(rows_in(good + ",x\n"), HasSubstr("hot.csv:4: the key is empty"));
  EXPECT_THAT(rows_in(good + "b,x,soon\n"), HasSubstr("hot.csv:4: the ttl \"soon\""));
  EXPECT_THAT(rows_in(good + "b,x,0\n"), HasSubstr("hot.csv:4: the ttl \"0\""));
  EXPECT_THAT(rows_in(good + "b,x,3.600\n"), HasSubstr("hot.csv:4: the point"));
  EXPECT_THAT(rows_in(good + "b,x,1,y\n"), HasSubstr("hot.csv:4: cell 4"));
  EXPECT_THAT(rows_in(good + "b,\"x\nc,y"), HasSubstr("hot.csv:4: a quote is never closed"));
  EXPECT_THAT(rows_in(good + "b,\"x\nc,\"y\"\n"), HasSubstr("hot.csv:4: text follows"));
}

}  // namespace
}  // namespace seawall::proxy
