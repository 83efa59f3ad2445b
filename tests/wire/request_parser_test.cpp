#include "wire/request_parser.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "wire/reply.h"

namespace seawall::wire {
namespace {

using Words = std::vector<std::string>;

struct Parse {
  std::vector<Words> requests;
  std::string error;
};

/// Feeds `input` as a connection would, `step` bytes at a time.
Parse parse(std::string_view input, size_t step = SIZE_MAX, RequestParser::Limits limits = {}) {
  Parse result;
  RequestParser parser;
  Batch batch;
  size_t consumed = 0;
  for (size_t arrived = 0; arrived < input.size() && result.error.empty();) {
    arrived += std::min(step, input.size() - arrived);
    for (size_t before = SIZE_MAX; before != consumed && result.error.empty();) {
      before = consumed;
      const auto outcome = parser.parse(input.substr(consumed, arrived - consumed), limits, batch);
      result.error = outcome.error;
      for (const Request& request : batch.requests()) {
        result.requests.emplace_back(request.args.begin(), request.args.end());
      }
      const size_t count = batch.requests().size();
      consumed += count > 0 ? batch.end_of(count - 1) : outcome.skipped;
    }
  }
  return result;
}

RC_GTEST_PROP(RequestParser, ReadsAnyPipelineInAnyPieces, (std::vector<Words> requests)) {
  std::erase(requests, Words());
  Buffer bytes;
  for (const Words& words : requests) {
    Reply(bytes, Protocol::resp2).bulks(std::vector<std::string_view>(words.begin(), words.end()));
  }
  const Parse result = parse(bytes.view(), *rc::gen::inRange<size_t>(1, 200));
  RC_ASSERT(result.error.empty());
  RC_ASSERT(result.requests == requests);
}

RC_GTEST_PROP(RequestParser, JudgesGarbageTheSameInAnyPieces, ()) {
  const auto parts = *rc::gen::container<Words>(rc::gen::element<std::string>(
      "*1\r\n", "*2\r\n", "$1\r\n", "$0\r\n", "a\r\n", "\r\n", "*", "$", "-1", "01", "\"", "\n"));
  std::string input;
  for (const std::string& part : parts) input += part;
  const Parse whole = parse(input);
  const Parse pieces = parse(input, 1);
  RC_ASSERT(whole.requests == pieces.requests);
  RC_ASSERT(whole.error == pieces.error);
}

TEST(RequestParser, ReadsInlineCommandsWithQuotes) {
  EXPECT_EQ(parse("set k \"a b\\x41\\n\"\r\n\r\n  get 'it\\'s'\n").requests,
            (std::vector<Words>{{"set", "k", "a bA\n"}, {"get", "it's"}}));
}

TEST(RequestParser, SkipsEmptyArrays) {
  EXPECT_EQ(parse("*0\r\n*-1\r\n*1\r\n$1\r\na\r\n").requests, std::vector<Words>{{"a"}});
}

TEST(RequestParser, ReadsARequestOfManyWordsBehindAnother) {
  std::string input = "*1\r\n$1\r\na\r\n*5000\r\n";
  for (int word = 0; word < 5000; ++word) input += "$1\r\nx\r\n";
  EXPECT_EQ(parse(input).requests, (std::vector<Words>{{"a"}, Words(5000, "x")}));
}

TEST(RequestParser, NamesWhatIsMalformed) {
  const std::string long_line(70'000, '1');
  EXPECT_EQ(parse("*x\r\n").error, "invalid multibulk length");
  EXPECT_EQ(parse("*3000000000\r\n").error, "invalid multibulk length");
  EXPECT_EQ(parse("*1\r\n:1\r\n").error, "expected '$', got ':'");
  EXPECT_EQ(parse("*1\r\n$-1\r\n").error, "invalid bulk length");
  EXPECT_EQ(parse("*1\r\n$536870913\r\n").error, "invalid bulk length");
  EXPECT_EQ(parse("*1\r\n$18446744073709551617\r\na\r\n").error, "invalid bulk length");
  EXPECT_EQ(parse("get \"a\r\n").error, "unbalanced quotes in request");
  EXPECT_EQ(parse(long_line).error, "too big inline request");
  EXPECT_EQ(parse("*" + long_line).error, "too big mbulk count string");
  EXPECT_EQ(parse("*1\r\n$" + long_line).error, "too big bulk count string");
}

TEST(RequestParser, KeepsRequestsSmallBeforeLogin) {
  const RequestParser::Limits stranger{.authenticated = false};
  EXPECT_EQ(parse("*11\r\n", 9, stranger).error, "unauthenticated multibulk length");
  EXPECT_EQ(parse("*1\r\n$16385\r\n", 99, stranger).error, "unauthenticated bulk length");
}

}  // namespace
}  // namespace seawall::wire
