// Scripts and functions give what redis-server gives.

#include <gmock/gmock.h>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

Command eval(const std::string& source) { return {"EVAL", source, "1", "k", "7"}; }

void expect_same_as_redis(const std::vector<Command>& commands) {
  const Server node = start_node();
  const Server redis = start_redis();
  for (const char* protocol : {"2", "3"}) {
    Client ours = node.connect();
    Client theirs = redis.connect();
    for (Client* client : {&ours, &theirs}) {
      client->pipeline({{"HELLO", protocol}, {"FLUSHALL"}, {"FUNCTION", "FLUSH"}});
    }
    for (const Command& command : commands) {
      ours.send(command);
      theirs.send(command);
      EXPECT_EQ(ours.read_bytes(), theirs.read_bytes()) << testing::PrintToString(command);
    }
  }
}

void expect_scripts_same_as_redis(const std::vector<std::string>& sources) {
  std::vector<Command> commands(sources.size());
  std::transform(sources.begin(), sources.end(), commands.begin(), eval);
  expect_same_as_redis(commands);
}

TEST(Scripts, ConvertValuesAsRedisDoes) {
  expect_scripts_same_as_redis({
      "return {KEYS, ARGV, 3.99, -3.99, 1e30, true, false, 'x', {}, nil, 1}",
      "redis.setresp(3) return {true, false, redis.call('get', 'none')}",
      "return {{ok='a\\r\\nb'}, {err='X y'}, {double=1.5}, {big_number='12'}, type}",
      "return {{map={a=1}}, {set={a=true}}, {verbatim_string={format='md', string='x'}}}",
      R"lua(for _, n in ipairs{0, -7, 0.1, 1e15, 2^53, 1e17, -1e300} do
      redis.call('rpush', 'l', n) end return redis.call('lrange', 'l', 0, -1))lua",
      R"lua(redis.call('hset', 'h', 'f', 'v') redis.call('zadd', 'z', 1.5, 'm') redis.setresp(3)
      return {redis.call('hgetall', 'h').map.f, tostring(redis.call('zscore', 'z', 'm').double)})lua",
      "redis.call('sadd', 's', 'm') redis.setresp(3) return redis.call('smembers', 's')",
      "redis.setresp(3) return redis.call('info', 'cluster').verbatim_string.format",
      "redis.call('select', 3) redis.call('set', 'k', 3) return redis.call('get', 'k')",
      "return redis.call('get', 'k')",
      "math.randomseed(42) return {math.random(100), math.random(5, 1000), math.random() * 1e6}",
      "return {redis.sha1hex('a'), redis.REDIS_VERSION_NUM, redis.replicate_commands()}",
      "local n = 0 for _ in pairs(bit) do n = n + 1 end return {n, type(rawget(_G, 'redis'))}",
  });
}

TEST(Scripts, FailAsRedisDoes) {
  expect_scripts_same_as_redis({
      "return +",
      "return missing",
      "x = 1",
      "\n\nerror('boom')",
      "error({err='MINE text'})",
      "error()",
      "return redis.call('lpush', 'k', {})",
      "return redis.call('nope')",
      "return redis.call('get')",
      "return redis.call('subscribe', 'c')",
      "redis.call('set', 'k', 'v') return redis.call('incr', 'k')",
      "return redis.pcall('incr', 'k')",
      "return {pcall(redis.call, 'incr', 'k')}",
      "return {xpcall(function() error('a', 0) end, function(e) return e .. 'b' end)}",
      "return redis.error_reply('plain')",
      "return redis.error_reply('-CODE text')",
      "#!lua flags=no-writes\nreturn redis.call('publish', 'c', 'm')",
      "#!lua flags=nope\nreturn 1",
      "local function f() return 1 + f() end return f()",
  });
}

TEST(Scripts, HaveRedissLibraries) {
  expect_scripts_same_as_redis({
      "return cjson.encode(cjson.decode('[1.25,null,\"é\\\\n\",{\"a\":[]}]'))",
      "return {bit.tohex(255, -4), bit.tohex(-1), bit.bxor(5, 3), ('x'):rep(3)}",
      R"lua(local all = {} for power = 0, 64 do for step = -1, 1 do for sign = -1, 1, 2 do
      local bytes = cmsgpack.pack(sign * 2^power + step) table.insert(all, bytes)
      table.insert(all, string.format('%.17g', cmsgpack.unpack(bytes))) end end end return all)lua",
      "return cmsgpack.pack(0.5, 0.1, 1/0, '', ('x'):rep(40), {}, {1, {a=true}}, {[2]=1}, nil)",
      "return {cmsgpack.unpack_limit(cmsgpack.pack({1, 'a'}, 2, 3), 2)}",
      "return {pcall(cmsgpack.unpack, '\\146\\1')}",
      "return {pcall(cmsgpack.unpack, '\\205\\1')}",
      R"lua(return struct.pack('>bBhHi3I<lfd!4 bi sc2c0x', -1, 2, -3, 4, -5, 6, -7, 0.5, 0.1, 1, 2,
      's', 'abc', 'de'))lua",
      "return {struct.unpack('>hBc0s<d', struct.pack('>hBc0s<d', -2, 2, 'ab', 'c', 9))}",
      "return {struct.size('!bdbh'), pcall(struct.unpack, 'i', 'abc')}",
      "local parts = {'return ', '4'} return load(function() return table.remove(parts, 1) end)()",
  });
}

TEST(Scripts, MatchPatternsAsRedisDoes) {
  // Each run tries 300 random patterns, many of them malformed, in every function that takes one.
  const std::string source = R"lua(
    local seed = tonumber(ARGV[1])
    local function pick(count) seed = seed * 16807 % 2147483647 return seed % count + 1 end
    local function some(parts, most)
      local text = ''
      for i = 2, pick(most) do text = text .. parts[pick(#parts)] end
      return text
    end
    local items = {'a', 'b', 'a', '.', '.', '*', '+', '-', '?', '(', ')', '(a*)', '(.-)', '()', '^',
      '$', '%', '%a', '%D', '%s', '%z', '%p', '%.', '%1', '%2', '%b()', '%baa', '%b', '%f[a]', '%f[%A]',
      '%f', '[', ']', '[ab]', '[^a]', '[a-c]', '[]]', '[^]a]', '[%d-]', '[a-]', '[%]]', '\0', '\200'}
    local letters = {'a', 'a', 'b', 'c', '1', ' ', '(', ')', '.', '-', ']', '^', '\0', '\200'}
    local function all(text, pattern)
      local found = {}
      for first, second in text:gmatch(pattern) do found[#found + 1] = {first, second} end
      return found
    end
    local results = {}
    for round = 1, 300 do
      local text, pattern, from = some(letters, 12), some(items, 6), pick(20) - 10
      results[round] = {
        {pcall(string.find, text, pattern, from)}, {pcall(string.find, text, pattern, from, true)},
        {pcall(string.match, text, pattern)}, (pcall(all, text, pattern)) and all(text, pattern),
        {pcall(string.gsub, text, pattern, some({'x', '%0', '%1', '%2', '%%', '%'}, 4), pick(9) - 2)},
        {pcall(string.gsub, text, pattern, {a = 'A', b = false, c = {}, [1] = 7})},
        {pcall(string.gsub, text, pattern, function(first, second) return second end)},
        text:rep(from)}
    end
    return results)lua";
  std::vector<Command> commands;
  for (int seed = 1; seed <= 20; ++seed)
    commands.push_back({"EVAL", source, "0", std::to_string(seed)});
  expect_same_as_redis(commands);
}

TEST(Functions, AreManagedAsInRedis) {
  const std::string library =
      "#!lua name=lib\nlocal calls = 0 redis.register_function{function_name='Count', "
      "description='d', flags={'no-writes'}, callback=function(keys, args) calls = calls + 1 "
      "return {calls, keys, args} end}";
  expect_same_as_redis(
      {{"FUNCTION", "LOAD", library},
       {"FUNCTION", "LOAD", library},
       {"FCALL", "count", "1", "k", "a"},
       {"FCALL_RO", "COUNT", "0"},
       {"FUNCTION", "LOAD", "#!lua name=b\nredis.register_function('Count', redis.log)"},
       {"FUNCTION", "LOAD", "#!lua name=b\nredis.call('ping')"},
       {"FUNCTION", "LIST", "WITHCODE", "LIBRARYNAME", "L*"},
       {"FUNCTION", "STATS"},
       {"FUNCTION", "DUMP"},
       {"FUNCTION", "DELETE", "lib"},
       {"FCALL", "count", "0"}});
}

TEST(Functions, AreRestoredFromRedissDump) {
  const Server node = start_node();
  const Server redis = start_redis();
  redis.connect().run(
      {"FUNCTION", "LOAD", "#!lua name=a\nredis.register_function('f', function() return 5 end)"});
  const std::string payload = redis.connect().run({"FUNCTION", "DUMP"}).text;
  Client client = node.connect();
  EXPECT_EQ(client.run({"FUNCTION", "RESTORE", payload}), "OK");
  EXPECT_EQ(client.run({"FUNCTION", "RESTORE", payload}), "-ERR Library a already exists");
  EXPECT_EQ(client.run({"FUNCTION", "RESTORE", payload, "REPLACE"}), "OK");
  EXPECT_EQ(client.run({"FCALL", "f", "0"}), 5);
}

TEST(Scripts, ObeyTheCallersAcl) {
  expect_same_as_redis(
      {{"ACL", "SETUSER", "u", "on", "nopass", "~k", "+@all", "-del"},
       {"AUTH", "u", "any"},
       eval("return redis.call('set', 'k', 1)"),
       eval("return redis.call('set', 'other', 1)"),
       eval("return redis.call('del', 'k')"),
       eval("return redis.call('publish', 'c', 'm')"),
       eval("return {redis.acl_check_cmd('get', 'k'), redis.acl_check_cmd('del', 'k')}")});
}

TEST(Scripts, ThatReadHaveTheirKeysTracked) {
  const Server node = start_node();
  Client client = node.connect();
  client.pipeline(
      {{"HELLO", "3"}, {"CLIENT", "TRACKING", "ON"}, eval("redis.call('get', 'other')")});
  node.connect().run({"MSET", "k", "1", "other", "1"});
  EXPECT_EQ(client.read().str(), "[invalidate, [k]]");
  EXPECT_EQ(client.read().str(), "[invalidate, [other]]");
}

TEST(Scripts, ThatHaveWrittenFinishWhenMemoryIsShort) {
  const Server node = start_node({"--maxmemory", "1"});
  Client client = node.connect();
  EXPECT_THAT(client.run(eval("return redis.call('set', 'k', 1)")).text, StartsWith("OOM"));
  EXPECT_THAT(client.run(eval("#!lua\nreturn 1")).text, StartsWith("OOM"));
  EXPECT_EQ(client.run(eval("redis.call('del', 'k') return redis.call('set', 'k', 1)")), "OK");
  EXPECT_EQ(client.run(eval("#!lua flags=allow-oom\nreturn redis.call('incr', 'k')")), 2);
}

TEST(Scripts, ThatDeclareNoWritesPassAPause) {
  const Server node = start_node();
  Client reader = node.connect();
  Client writer = node.connect();
  reader.run({"CLIENT", "PAUSE", "600000", "WRITE"});
  writer.send(eval("return redis.call('incr', 'k')"));
  ASSERT_TRUE(wait_until([&] {
    return reader.run({"INFO", "clients"}).text.find("blocked_clients:1") != std::string::npos;
  }));
  EXPECT_EQ(reader.run(eval("#!lua flags=no-writes\nreturn redis.call('exists', 'k')")), 0);
  reader.run({"CLIENT", "UNPAUSE"});
  EXPECT_EQ(writer.read(), 1);
}

TEST(Scripts, FromEvalMakeWayButLoadedOnesStay) {
  const Server node = start_node();
  Client client = node.connect();
  const std::string loaded = client.run({"SCRIPT", "LOAD", "return 1"}).text;
  const std::string evaluated =
      client.run({"EVAL", "return redis.sha1hex(ARGV[1])", "0", "return redis.sha1hex(ARGV[1])"})
          .text;
  EXPECT_EQ(client.run({"SCRIPT", "EXISTS", loaded, evaluated}).str(), "[1, 1]");
  for (int round = 0; round < 33; ++round) {
    client.run(eval("return " + std::to_string(round) + std::string(1 << 20, ' ')));
  }
  EXPECT_EQ(client.run({"SCRIPT", "EXISTS", loaded, evaluated}).str(), "[1, 0]");
  EXPECT_THAT(client.run({"INFO", "memory"}).text, HasSubstr("number_of_cached_scripts:32\r"));
}

}  // namespace
}  // namespace seawall::test
