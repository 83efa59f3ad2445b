#include "tests/system/differential/command_forms.h"

namespace seawall::test {
namespace {

using enum Compare;

Form guarded(std::string_view grammar, Compare compare = exactly, std::string_view then = {}) {
  return {.grammar = grammar, .compare = compare, .then = then, .mistakes = Mistakes::no_numbers};
}

Form blocking(std::string_view grammar) {
  return {.grammar = grammar, .mistakes = Mistakes::no_numbers, .blocking = true};
}

const std::vector<Form> strings = {
    {"set|setnx|getset|append %string %value"},
    guarded("set %string %value [ nx|xx ] [ get ] [ keepttl ] [ exat|pxat %future ]"),
    guarded("set %string %value ex|px %future", exactly, "persist"),
    guarded("setex|psetex %string %future|0|-1 %value", exactly, "persist"),
    guarded("getex %string [ persist ] [ exat|pxat %future ]"),
    {"get|strlen|incr|decr|getdel %string"},
    {"incrby|decrby %string %integer"},
    {"incrbyfloat %string %score"},
    {"getrange|substr %string %index %index"},
    {"setrange %string %count %value"},
    {"mget { %string }"},
    {"mset|msetnx { %string %value }"},
    {"lcs %string %string [ len ] [ idx ] [ minmatchlen %count ] [ withmatchlen ]"},
};

const std::vector<Form> keys = {
    {"exists|touch { %key }"},
    {"del|unlink %key"},
    {"type|persist|expiretime|pexpiretime %key"},
    {"ttl|pttl %key", shape},
    guarded("expireat|pexpireat %key %future|%future|%future|-1 [ nx|xx|gt|lt ] [ nx|xx|gt|lt ]"),
    guarded("expire|pexpire %key %future|%future|-1 [ nx|xx ]", exactly, "persist"),
    {"rename|renamenx %key %key"},
    {"copy %key %key [ db 0|1 ] [ replace ]"},
    {"move %key 0|1"},
    {"keys *|l*|?1|[sz]*", unordered},
    guarded("scan 0 count 9999 [ match *1|h* ] [ type list|set|zset|hash|string ]", unordered),
    {"dbsize"},
    {"set %string %value"},
    {"rpush %list { %value }"},
    {"sadd %set { %member }"},
    {"hset %hash { %member %value }"},
    {"zadd %zset { %score %member }"},
};

const std::vector<Form> hashes = {
    {"hset|hmset %hash { %member %value }"},
    {"hsetnx %hash %member %value"},
    {"hget|hexists|hstrlen %hash %member"},
    {"hmget|hdel %hash { %member }"},
    {"hlen %hash"},
    {"hkeys|hvals %hash", unordered},
    {"hgetall %hash", unordered_pairs},
    {"hincrby %hash %member %integer"},
    {"hincrbyfloat %hash %member %score"},
    guarded("hrandfield %hash [ %index [ withvalues ] ]", shape),
    guarded("hscan %hash 0 count 9999 [ match *1|m* ]", unordered_pairs),
    {"object encoding %hash"},
};

const std::vector<Form> lists = {
    {"lpush|rpush %list { %member }"},
    {"lpush|rpush|lpushx|rpushx %list { %value }"},
    {"lpop|rpop %list [ %count ]"},
    {"llen %list"},
    {"lindex %list %index"},
    {"lset %list %index %value"},
    {"lrange %list %index %index"},
    {"ltrim %list 0|1|%index -1|-2|%index"},
    {"linsert %list before|after %member %value"},
    {"lrem %list %index %member"},
    {"lpos %list %member [ rank %index ] [ count %count ] [ maxlen %count ]"},
    {"lmove %list %list left|right left|right"},
    {"rpoplpush %list %list"},
    {"lmpop 2 %list %list left|right [ count %count ]"},
    blocking("blpop|brpop { %list } %index|0.5"),
    blocking("blmove %list %list left|right left|right %count"),
    blocking("brpoplpush %list %list %count"),
    blocking("blmpop %count 2 %list %list left|right [ count %count ]"),
};

const std::vector<Form> sets = {
    {"sadd %set { %member }"},
    {"sadd %set { %integer }"},
    {"srem|smismember %set { %member|%integer }"},
    {"sismember %set %member"},
    {"scard %set"},
    {"smembers %set", unordered},
    {"smove %set %set %member"},
    {"sinter|sunion|sdiff { %set }", unordered},
    {"sinterstore|sunionstore|sdiffstore %set { %set }"},
    {"sintercard 2 %set %set [ limit %count ]"},
    guarded("srandmember %set [ %index ]", shape),
    {"spop %set [ %count ]", shape, "del"},
    guarded("sscan %set 0 count 9999 [ match *1|m* ]", unordered),
};

const std::vector<Form> sorted_sets = {
    {"zadd %zset { %score %member }"},
    {"zadd %zset [ nx|xx ] [ gt|lt ] [ ch ] { %score %member }"},
    {"zadd %zset [ nx|xx|gt|lt ] incr %score %member"},
    {"zincrby %zset %score %member"},
    {"zscore|zrank|zrevrank %zset %member"},
    {"zmscore|zrem %zset { %member }"},
    {"zcard %zset"},
    {"zcount|zcount|zremrangebyscore %zset %bound %bound"},
    {"zremrangebyrank %zset %index %index"},
    {"zrange|zrevrange %zset %index %index [ rev ] [ withscores ]"},
    {"zrange %zset %bound %bound byscore [ rev ] [ limit %index %index ] [ withscores ]"},
    {"zrangebyscore|zrevrangebyscore %zset %bound %bound [ withscores ] [ limit %index %index ]"},
    {"zrangestore %zset %zset %index %index [ byscore ] [ rev ] [ limit %index %index ]"},
    {"zpopmin|zpopmax %zset [ %count ]"},
    {"zmpop 2 %zset %zset min|max [ count %count ]"},
    blocking("bzpopmin|bzpopmax { %zset } %count"),
    blocking("bzmpop %count 2 %zset %zset min|max [ count %count ]"),
    {"sadd %set { %member }"},
    {"zunion|zinter 2 %zset %zset|%set [ weights %score %score ] [ aggregate sum|min|max ] "
     "[ withscores ]"},
    {"zunionstore|zinterstore %zset 2 %zset|%set %zset [ weights %score %score ]"},
    {"zdiff 2 %zset|%set %zset|%set [ withscores ]"},
    {"zdiffstore %zset 3 %zset %zset %set"},
    {"zintercard 2 %zset %zset|%set [ limit %count ]"},
    guarded("zrandmember %zset [ %index [ withscores ] ]", shape),
    guarded("zscan %zset 0 count 9999 [ match *1|m* ]", shape),
};

// Ranges by name are defined only where all scores are equal.
const std::vector<Form> names = {
    guarded("zadd names { 0 %member }"),
    guarded("zlexcount|zlexcount|zremrangebylex names %name_bound %name_bound"),
    guarded("zrangebylex|zrevrangebylex names %name_bound %name_bound [ limit %index %index ]"),
    guarded("zrange names %name_bound %name_bound bylex [ rev ] [ limit %index %index ] "
            "[ withscores ]"),
    guarded("zrangestore copy names %name_bound %name_bound bylex [ rev ]"),
};

const std::vector<Form> streams = {
    {"xadd %stream %new_id { %member %value }"},
    {"xadd %stream [ nomkstream ] %new_id a %value b %value"},
    {"xadd %stream maxlen|minid [ = ] 30|%id %new_id a %integer"},
    {"xtrim %stream maxlen|minid [ = ] 20|%id [ limit %count ]"},
    {"xlen %stream"},
    {"xdel %stream { %id }"},
    {"xrange|xrevrange %stream %id_bound %id_bound [ count %index ]"},
    {"xsetid %stream %id [ entriesadded 99|%index ] [ maxdeletedid %id ]"},
    blocking("xread [ count %count ] [ block %count ] streams %stream %stream %id|$ %id"),
    {"xgroup create %stream %group %id|$|0 [ mkstream ] [ entriesread %index ]"},
    {"xgroup setid %stream %group %id|$ [ entriesread %index ]"},
    {"xgroup destroy %stream %group"},
    {"xgroup createconsumer|delconsumer %stream %group %consumer"},
    {"xreadgroup group %group %consumer [ count %count ] [ noack ] streams %stream >|>|%id"},
    {"xreadgroup group %group %consumer count 2 streams %stream %stream > >|0"},
    {"xack %stream %group { %id }"},
    {"xpending %stream %group"},
    guarded("xpending %stream %group [ idle 0|%future ] %id_bound %id_bound %index [ %consumer ]",
            without_times),
    guarded("xclaim %stream %group %consumer 0|%future { %id } [ retrycount %index ] [ force ] "
            "[ justid ] [ lastid %id ] [ idle 5 ]"),
    guarded("xautoclaim %stream %group %consumer 0|%future %id_bound [ count %count ] [ justid ]"),
    {"xinfo stream %stream [ full [ count %index ] ]", without_times},
    {"xinfo groups %stream"},
    {"xinfo consumers %stream %group", without_times},
};

const std::vector<Form> bitmaps = {
    {"set %string %value"},
    {"get %string"},
    {"setbit %string %bit 0|1"},
    {"getbit %string %bit"},
    {"bitcount %string [ %index %index|%bit [ bit|byte ] ]"},
    {"bitpos %string 0|1 [ %index [ %index|%bit [ bit|byte ] ] ]"},
    {"bitop and|or|xor|not %string { %string }"},
    // Redis's own range check overflows on the lowest integer.
    guarded("bitfield %string { [ overflow wrap|sat|fail ] set|incrby %field %bit|#2 "
            "%index|%bit|-3000000000|9223372036854775807 }"),
    {"bitfield|bitfield_ro %string { get %field %bit|#1 }"},
};

const std::vector<Form> counters = {
    {"pfadd %string [ { %unique } ] { %unique|%member }"},
    {"pfadd %string { { { %unique } } }"},
    {"pfcount { %string }"},
    {"pfmerge %string [ %string ] [ %string ]"},
    {"strlen %string"},
    {"pfdebug encoding|decode %string"},
};

const std::vector<Form> places = {
    {"geoadd %zset [ nx|xx ] [ ch ] { %longitude %latitude %member }"},
    {"geopos|geohash %zset { %member }"},
    {"geodist %zset %member %member [ m|km|ft|mi ]"},
    guarded(
        "georadius|georadius_ro %zset %longitude %latitude %distance km|mi asc|desc [ withdist ] "
        "[ withhash ] [ withcoord ] [ count %count ]"),
    guarded("georadiusbymember|georadiusbymember_ro %zset %member %distance km [ withdist ]",
            unordered),
    guarded("georadius %zset %longitude %latitude %distance km store|storedist found"),
    guarded("geosearch %zset frommember %member bybox %distance %distance km asc [ withdist ]"),
    guarded("geosearch %zset fromlonlat %longitude %latitude byradius %distance km count 2 any",
            shape),
    guarded("geosearchstore found %zset frommember %member byradius %distance km [ storedist ]"),
    guarded("zrange found 0 -1 withscores"),
};

// Redis leaves the order of equal weights open when it sorts by text, so those are not compared.
const std::vector<Form> sorting = {
    guarded("rpush %list { %count }"),
    {.grammar = "sadd s0|s1 { %count|%bit }", .mistakes = Mistakes::none},
    guarded("zadd %zset { %score %count|%member }"),
    guarded("set w0|w1|w2|w3|w4|w5 %integer|%score"),
    guarded("hset o0|o1|o2|o3|o4 f %integer"),
    guarded("sort|sort_ro %list|%set|%zset [ alpha ] [ asc|desc ] [ limit %index %index ] "
            "[ { get #|w*|o*->f|o*->|none } ] [ store %list ]"),
    guarded("sort l0|l1|z0|z1 by w*|o*->f [ desc ] [ limit %index %index ] [ get w* ]"),
    guarded("sort l0|l1|z0|z1 by nosort [ desc ] [ limit %index %index ]"),
    {.grammar = "sort %set by nosort|w* [ desc ] store %list", .mistakes = Mistakes::none},
    guarded("lrange %list 0 -1"),
};

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all = {
      {"strings", strings},   {"keys", keys},       {"hashes", hashes},
      {"lists", lists},       {"sets", sets},       {"sorted_sets", sorted_sets},
      {"names", names},       {"streams", streams}, {"bitmaps", bitmaps},
      {"counters", counters}, {"places", places},   {"sorting", sorting},
  };
  return all;
}

}  // namespace seawall::test
