#include <gmock/gmock.h>

#include "tests/support/sanitizer.h"
#include "tests/support/servers.h"

namespace seawall::test {
namespace {

using ::testing::HasSubstr;

class Sandbox : public testing::Test {
 protected:
  Reply eval(const std::string& source) { return client_.run({"EVAL", source, "0"}); }

  Server node_ = start_node();
  Client client_ = node_.connect();
};

TEST_F(Sandbox, RefusesEveryWriteToWhatScriptsShare) {
  for (const std::string table :
       {"_G", "redis", "string", "table", "math", "coroutine", "cjson", "cmsgpack", "bit", "struct",
        "getfenv(0)", "getfenv(type)", "getfenv(loadstring('return 1'))", "getmetatable(_G)",
        "getmetatable(getmetatable(redis))", "getmetatable('')", "getmetatable('').__index",
        "rawget(_G, 'string')", "coroutine.wrap(function() return getfenv(0) end)()"}) {
    for (const char* write :
         {"t.x = 1", "rawset(t, 'x', 1)", "setmetatable(t, {})", "table.insert(t, 1)"}) {
      EXPECT_THAT(eval("local t = " + table + " " + write).text, HasSubstr("readonly table"))
          << table << ": " << write;
    }
  }
}

TEST_F(Sandbox, KeepsNothingForTheNextScript) {
  const std::string probe =
      "math.random() return {type(redis.call), cjson.encode(1/3), #KEYS, type(getfenv(0).redis), "
      "collectgarbage('setpause', 200), loadstring('return type(redis)')()}";
  const Reply clean = eval(probe);
  ASSERT_EQ(clean.str(), "[function, 0.33333333333333, 0, table, 200, table]");
  for (const char* source :
       {"local _, t = pairs(redis) t.call = 1", "setfenv(0, {})", "KEYS[1] = 'x'",
        "cjson.encode_number_precision(2) error('x')", "collectgarbage('setpause', 9999)"}) {
    eval(source);
    EXPECT_EQ(eval(probe), clean) << source;
  }
  for (int run = 0; run < 2; ++run) EXPECT_EQ(eval("setfenv(1, {n = 1}) return n"), 1);
  eval("math.randomseed(1)");
  EXPECT_NE(eval("return {math.random(1e9), math.random(1e9)}").str(),
            eval("math.randomseed(1) return {math.random(1e9), math.random(1e9)}").str());
}

TEST_F(Sandbox, HasNoWayOutAndTakesNoBytecode) {
  for (const std::string name : {"os", "io", "debug", "require", "dofile", "newproxy"}) {
    EXPECT_THAT(eval("return " + name).text, HasSubstr("nonexistent global variable"));
  }
  const std::string bytecode = eval("return string.dump(function() return 1 end)").text;
  EXPECT_THAT(eval(bytecode).text, HasSubstr("bytecode is not accepted"));
  EXPECT_EQ(eval("local code = string.dump(function() end) "
                 "return select(2, load(function() local c = code code = nil return c end))"),
            "bytecode is not accepted");
}

TEST_F(Sandbox, LimitsItsMemory) {
  if (sanitized) GTEST_SKIP() << "a sanitizer is too slow to copy gigabytes";
  EXPECT_THAT(eval("local s = ('x'):rep(1e6) local t = {} for i = 1, 1100 do t[i] = s end "
                   "return table.concat(t)")
                  .text,
              HasSubstr("not enough memory"));
  EXPECT_EQ(eval("return collectgarbage('count') < 32 * 1024"), 1);
}

TEST_F(Sandbox, TurnsExcessIntoErrors) {
  const std::pair<std::string, std::string> cases[] = {
      {"local function f() return ('x'):gsub('.', f) end f()", "C stack overflow"},
      {"return ('a'):rep(3e5):find(('a?'):rep(3e5))", "pattern too complex"},
      {"return unpack({}, -2^31, 2^31 - 1)", "too many results"},
      {"table.insert({}, -2^31, 1)", "out of bounds"},
      {"local t = ('x'):rep(1e4) for i = 1, 40 do t = {t, t} end cjson.encode(t)", "too large"},
      {"cjson.encode_sparse_array(false, 0) cjson.encode({[2e9] = 1})", "too large"},
      {"local t = {} t[1] = t cjson.encode(t)", "excessive nesting"},
      {"cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e6))", "too many nested"},
      {"cmsgpack.unpack(('\\145'):rep(1e6))", "stack overflow"},
      {"cmsgpack.unpack('\\221\\255\\255\\255\\255')", "Missing bytes"},
      {"struct.unpack('c2147483647', 'x', 2^40)", "too short"},
  };
  for (const auto& [source, error] : cases)
    EXPECT_THAT(eval(source).text, HasSubstr(error)) << source;
  EXPECT_EQ(eval("return bit.tohex(255, -2^31)"), "000000FF");
  EXPECT_EQ(eval("return collectgarbage('count') < 32 * 1024"), 1);
}

TEST_F(Sandbox, CutsAReplyThatContainsItself) {
  client_.send({"EVAL", "local t = {} t[1] = t t[2] = t return t", "0"});
  EXPECT_THAT(client_.read_bytes(), HasSubstr("-ERR reached lua stack limit"));
  EXPECT_EQ(client_.run({"PING"}), "PONG");
}

}  // namespace
}  // namespace seawall::test
