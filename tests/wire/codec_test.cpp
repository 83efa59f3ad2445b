#include <fnmatch.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "wire/glob.h"
#include "wire/numbers.h"
#include "wire/reply.h"
#include "wire/session/reply_queue.h"
#include "wire/value.h"

namespace seawall::wire {
namespace {

std::string sample(Protocol protocol) {
  Buffer bytes;
  Reply out(bytes, protocol);
  const size_t mark = out.mark();
  out.bulk("k");
  out.set(4);
  out.null();
  out.real(1.5);
  out.boolean(true);
  out.integer(-120);
  out.map_at(mark, 1);
  return std::string(bytes.view());
}

TEST(Reply, WritesEachProtocolsForms) {
  EXPECT_EQ(sample(Protocol::resp2), "*2\r\n$1\r\nk\r\n*4\r\n$-1\r\n$3\r\n1.5\r\n:1\r\n:-120\r\n");
  EXPECT_EQ(sample(Protocol::resp3), "%1\r\n$1\r\nk\r\n~4\r\n_\r\n,1.5\r\n#t\r\n:-120\r\n");
}

TEST(Reply, AnErrorCannotForgeASecondReply) {
  Buffer bytes;
  Reply(bytes, Protocol::resp2).error("ERR a\r\n+OK");
  EXPECT_EQ(bytes.view(), "-ERR a  +OK\r\n");
}

TEST(Value, VerbatimTextReadsAsItDoesInResp2) {
  EXPECT_EQ(parse_value("=9\r\ntxt:nodes\r\n").value_or(Value()).text, "nodes");
}

TEST(ReplyFramer, FindsTheEndAsBytesArrive) {
  const std::string reply = "|1\r\n+a\r\n+b\r\n" + sample(Protocol::resp3);
  const std::string input = reply + "+next\r\n";
  ReplyFramer framer;
  size_t size = 0;
  for (size_t arrived = 0; arrived < reply.size(); ++arrived) {
    ASSERT_EQ(framer.frame(std::string_view(input).substr(0, arrived), size), Parsed::incomplete);
  }
  ASSERT_EQ(framer.frame(input, size), Parsed::complete);
  EXPECT_EQ(size, reply.size());
  EXPECT_EQ(parse_value(input).value_or(Value()).items.at(1).items.at(3).integer, -120);
  EXPECT_EQ(framer.frame("?\r\n", size), Parsed::malformed);
}

TEST(ReplyFramer, TellsANullFromAStringThatLooksLikeOne) {
  const std::vector<std::pair<std::string_view, bool>> replies{{"$-1\r\n", true},
                                                               {"$5\r\n$-1\r\n\r\n", false},
                                                               {"*2\r\n_\r\n+OK\r\n", true},
                                                               {"*1\r\n$3\r\n_\r\n\r\n", false},
                                                               {"*1\r\n*-1\r\n", true},
                                                               {"*0\r\n", false}};
  ReplyFramer framer;
  for (const auto& [reply, has_null] : replies) {
    size_t size = 0;
    for (size_t arrived = 1; arrived <= reply.size(); ++arrived) {
      framer.frame(reply.substr(0, arrived), size);
    }
    EXPECT_EQ(size, reply.size());
    EXPECT_EQ(framer.had_null(), has_null) << reply;
  }
}

RC_GTEST_PROP(ReplyQueue, SendsInRequestOrderHoweverRepliesComplete,
              (const std::vector<bool>& deferred)) {
  ReplyQueue queue;
  std::string expected;
  std::string sent;
  std::vector<std::pair<Ticket, std::string>> owed;
  const auto complete_one = [&] {
    std::swap(owed[*rc::gen::inRange<size_t>(0, owed.size())], owed.back());
    queue.complete(owed.back().first, owed.back().second);
    owed.pop_back();
  };
  const auto send = [&](size_t most) {
    const std::string_view bytes = queue.sendable().substr(0, most);
    sent += bytes;
    if (!bytes.empty()) queue.sent(bytes.size());
  };
  for (const bool later : deferred) {
    const std::string reply = std::to_string(expected.size()) + ";";
    expected += reply;
    later ? void(owed.emplace_back(queue.reserve(false), reply)) : queue.tail().append(reply);
    if (!owed.empty() && *rc::gen::inRange(0, 3) == 0) complete_one();
    send(*rc::gen::inRange<size_t>(0, 5));
  }
  while (!owed.empty()) complete_one();
  RC_ASSERT(queue.size() == expected.size() - sent.size());
  while (queue.size() > 0) send(SIZE_MAX);
  RC_ASSERT(sent == expected);
}

RC_GTEST_PROP(Glob, AgreesWithFnmatch, ()) {
  std::string pattern;
  for (const auto& part : *rc::gen::resize(
           8, rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
                  "a", "b", "*", "*", "?", "[ab]", "[^a]", "[a-c]", "\\*")))) {
    pattern += part;
  }
  const auto text =
      *rc::gen::resize(8, rc::gen::container<std::string>(rc::gen::element('a', 'b', '*')));
  RC_ASSERT(glob_matches(pattern, text) == (fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  RC_ASSERT(Glob(pattern).matches(text) == glob_matches(pattern, text));
}

TEST(Glob, ManyStarsDoNotBacktrackWithoutEnd) {
  std::string pattern;
  for (int star = 0; star < 500; ++star) pattern += "a*";
  EXPECT_FALSE(glob_matches(pattern + "b", std::string(100'000, 'a')));
}

RC_GTEST_PROP(Glob, AgreesWithFnmatchWhereItMustSeek, ()) {
  const auto run = [](const std::string& element, size_t count) {
    std::string all;
    while (count-- > 0) all += element;
    return all;
  };
  const auto part = [&] {
    return run(*rc::gen::element<std::string>("a", "?", "[ab]", "\\a"),
               *rc::gen::inRange(60, 140)) +
           *rc::gen::element<std::string>("b", "c", "[bc]a");
  };
  const auto stretch = [&] {
    return run("a", *rc::gen::inRange(400, 600)) +
           *rc::gen::element<std::string>("b", "c", "ba", "");
  };
  const std::string pattern = "*" + part() + "*" + part() + *rc::gen::element<std::string>("", "*");
  const std::string text = stretch() + stretch() + stretch();
  RC_ASSERT(glob_matches(pattern, text) == (fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  RC_ASSERT(Glob(pattern).matches(text) == glob_matches(pattern, text));
}

TEST(Numbers, OnlyTheCanonicalSpellingIsAnInteger) {
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(parse_integer("0"), 0);
  for (const auto* text : {"", "-", "+1", "01", "-0", " 1", "1 ", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(Numbers, DoublesAndSizesReadAsInRedis) {
  EXPECT_EQ(parse_double("+inf"), HUGE_VAL);
  EXPECT_EQ(parse_double("0x10"), 16);
  for (const auto* text : {"", "nan", " 1", "1e999", "1x"})
    EXPECT_EQ(parse_double(text), std::nullopt);
  EXPECT_EQ(NumberText(0.1).view(), "0.10000000000000001");
  EXPECT_EQ(format_decimal(10.5L), "10.5");
  EXPECT_EQ(parse_size("2K"), 2000);
  EXPECT_EQ(parse_size("2kb"), 2048);
  EXPECT_EQ(parse_size("99999999999999gb"), std::nullopt);
}

}  // namespace
}  // namespace seawall::wire
