#include "tests/fuzz/store.h"

#include <map>

#include "backend/engine/engine.h"
#include "tests/fuzz/target.h"
#include "wire/session/server.h"
#include "wire/text.h"
#include "wire/value.h"

namespace seawall::fuzz {
namespace {

using backend::Context;

struct Store {
  /// Small limits, so that short inputs reach every form of a value.
  static backend::Config config() {
    backend::Config config{.save = {}};
    config.databases = 2;
    config.proto_max_bulk_len = 1 << 16;
    config.rdbchecksum = false;
    config.types = {{4, 16}, {4, 16}, 4, {3, 128}, 64};
    return config;
  }

  wire::Server server{1};
  backend::Engine engine{server, config()};
  std::shared_ptr<wire::Client> client = std::make_shared<wire::Client>(server, server.loop(0));
};

/// By the reply to TYPE. All else is a filter.
const std::map<std::string, std::string_view> uses = {
    {"string", "getrange @ 1 -2;bitcount @;pfcount @;pfadd @ a b;pfmerge @ @;incr @;append @ x"},
    {"list", "lrange @ 0 -1;lpos @ a rank -1;linsert @ before a b;lrem @ 0 1;rpop @;lpush @ c"},
    {"set", "smembers @;sscan @ 0;sinter @ @;sort @ alpha;srem @ a 1;sadd @ 7 b"},
    {"hash", "hgetall @;httl @ fields 1 a;hincrby @ a 1;hdel @ b;hpexpire @ 9 fields 1 a"},
    {"zset",
     "zrange @ 0 -1 withscores;zrangebylex @ - +;zrank @ a;zincrby @ 1 a;zpopmin @;"
     "geosearch @ fromlonlat 0 0 byradius 9999 km withcoord;geohash @ a b"},
    {"stream",
     "xinfo stream @ full;xrevrange @ + -;xinfo groups @;xinfo consumers @ g;"
     "xpending @ g;xpending @ g idle 1 - + 9;xreadgroup group g c streams @ >;"
     "xreadgroup group g c streams @ 0;xclaim @ g e 1 1-1;xautoclaim @ g d 0 0;"
     "xack @ g 1-1;xadd @ * a b;xdel @ 2-1;xtrim @ maxlen 1;xinfo groups @"}};
constexpr std::string_view filter_uses =
    "bf.info @;bf.card @;bf.mexists @ a b;cf.info @;cf.count @ a;cf.del @ a;bf.add @ c;cf.add @ c";

wire::Value ask(Context& ctx, const std::vector<std::string_view>& words) {
  auto value = wire::parse_value(call(ctx, words));
  require(value.has_value(), "a reply is well formed");
  return std::move(value).value_or(wire::Value());
}

void dump_and_restore(Context& ctx, std::string_view key) {
  const wire::Value payload = ask(ctx, {"dump", key});
  if (payload.is_null()) return;
  const wire::Value reply = ask(ctx, {"restore", "copy", "0", payload.text, "replace"});
  require(!reply.is_error(), "what is dumped can be restored");
}

}  // namespace

void with_store(const std::function<void(Context&)>& task) {
  static Store& store = *new Store;
  store.engine.run_alone(*store.client, [&](Context& ctx) {
    // A finding must not depend on the day.
    ctx.now = 1'700'000'000'000;
    task(ctx);
    call(ctx, {"flushall", "sync"});
    call(ctx, {"select", "0"});
  });
}

std::string call(Context& ctx, const std::vector<std::string_view>& words) {
  const wire::Request request = wire::Request::of(words);
  require(request.command->accepts(words.size()), "the target sends sound commands");
  wire::Buffer reply;
  wire::Reply out(reply, wire::Protocol::resp2);
  std::ignore = ctx.engine.invoke(ctx, request, out);
  return std::string(reply.view());
}

std::vector<std::string_view> sample_commands() {
  constexpr std::string_view stream =
      "xadd @ 1-1 a b;xadd @ 2-1 a c;xadd @ 3-1 d e;xadd @ 4-1 a b;xdel @ 3-1;"
      "xgroup create @ g 0;xreadgroup group g c count 2 streams @ >;"
      "xclaim @ g d 0 1-1 time 5 retrycount 2 force;xsetid @ 5-0 entriesadded 9";
  return {"set @ 12;incrbyfloat @ 1.5;setrange @ 9 aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
          "setbit @ 9 1;bitfield @ incrby i5 3 7;pexpireat @ 9000000000000",
          "pfadd @ a b c",
          "rpush @ a 1 -70000 b;lset @ 1 c;ltrim @ 0 -2;lmove @ @ left right",
          "sadd @ 1 2 70000",
          "sadd @ a b 1 2 3;sunionstore @ @ @",
          "hset @ a 1 b 2 c 3 d 4 e 5",
          "hset @ a 1 b 2;hpexpireat @ 9000000000000 fields 1 a",
          "zadd @ 1 a -inf b 2.5 c;geoadd @ 1 2 d;zunionstore @ 1 @ weights 2",
          stream,
          "bf.reserve @ 0.1 2;bf.madd @ a b d e",
          "cf.reserve @ 4;cf.add @ a;cf.add @ b;cf.del @ b"};
}

void call_all(Context& ctx, std::string_view commands, std::string_view key) {
  for (const std::string_view command : wire::split(commands, ";")) {
    std::vector<std::string_view> words = wire::split(command, " ");
    std::replace(words.begin(), words.end(), std::string_view("@"), key);
    ask(ctx, words);
  }
}

void use_keys(Context& ctx) {
  for (const wire::Value& key : ask(ctx, {"keys", "*"}).items) {
    dump_and_restore(ctx, key.text);
    call_all(ctx, "pttl @;object encoding @;object idletime @;memory usage @", key.text);
    const auto found = uses.find(ask(ctx, {"type", key.text}).text);
    call_all(ctx, found == uses.end() ? filter_uses : found->second, key.text);
    dump_and_restore(ctx, key.text);
  }
}

}  // namespace seawall::fuzz
