#include "tests/system/data/data_set.h"

#include <fmt/format.h>

#include <set>

namespace seawall::test {
namespace {

std::string sorted(const Reply& reply, size_t run) {
  std::multiset<std::string> runs;
  for (size_t at = 0; at < reply.items.size(); at += run) {
    runs.insert(reply[at].text + "=" + reply[at + run - 1].text);
  }
  return fmt::to_string(fmt::join(runs, ","));
}

std::string named(const Reply& pairs, std::initializer_list<std::string_view> names) {
  std::string text;
  for (size_t at = 0; at < pairs.items.size(); at += 2) {
    if (std::count(names.begin(), names.end(), pairs[at].text)) text += pairs[at + 1].str() + " ";
  }
  return text;
}

std::string stream_of(Client& client, const std::string& key) {
  std::string text = client.run({"xrange", key, "-", "+"}).str() +
                     named(client.run({"xinfo", "stream", key}),
                           {"last-generated-id", "entries-added", "max-deleted-entry-id"});
  for (const wire::Value& group : client.run({"xinfo", "groups", key}).items) {
    text += named({group}, {"name", "last-delivered-id"});
    for (const auto& owed :
         client.run({"xpending", key, group.items[1].text, "-", "+", "9999"}).items) {
      text += fmt::format("{}/{} ", owed.items[0].text, owed.items[1].text);
    }
  }
  return text;
}

std::string hash_of(Client& client, const std::string& key) {
  const Reply fields = client.run({"hgetall", key});
  std::set<std::string> deadlines;
  for (size_t at = 0; at < std::min<size_t>(fields.items.size(), 40); at += 2) {
    const Reply time = client.run({"hpexpiretime", key, "fields", "1", fields[at].text});
    if (!time.is_error() && time[0].integer > 0) deadlines.insert(fields[at].text + time.str());
  }
  return fmt::format("{} {}", sorted(fields, 2), fmt::join(deadlines, ","));
}

std::string value_of(Client& client, const std::string& key, const std::string& type) {
  if (type == "list") return client.run({"lrange", key, "0", "-1"}).str();
  if (type == "set") return sorted(client.run({"smembers", key}), 1);
  if (type == "hash") return hash_of(client, key);
  if (type == "stream") return stream_of(client, key);
  if (type != "zset") return client.run({"dump", key}).text;
  std::string text;
  const Reply members = client.run({"zrange", key, "0", "-1", "withscores"});
  // Servers spell the same score in different ways.
  for (size_t at = 0; at < members.items.size(); at += 2) {
    text += fmt::format("{}={} ", members[at].text,
                        std::strtod(members[at + 1].text.c_str(), nullptr) + 0.0);
  }
  return text;
}

const std::vector<Form> unrepeatable = {
    {"select 0|0|1|2"},
    {"set %string %value ex|px 500000"},
    {"setex %string 5000 %value"},
    {"getex %string ex 7000"},
    {"expire|pexpire %key 900000"},
    {"spop %set [ %count ]"},
    {"xadd auto maxlen ~ 5 * f %value"},
    {"move %key 0|1|2"},
};

const std::string script =
    "redis.call('sadd', 'drawn', ARGV[1], ARGV[1] .. 'x') "
    "redis.call('rpush', 'picks', redis.call('spop', 'drawn'), redis.call('time')[2])";

}  // namespace

DataSet data_of(const Server& server) {
  Client client = server.connect();
  DataSet data;
  for (int db = 0; db < 16; ++db) {
    client.run({"select", std::to_string(db)});
    const Reply keys = client.run({"keys", "*"});
    std::vector<Command> reads;
    for (const wire::Value& key : keys.items) {
      for (const char* name : {"type", "pexpiretime", "get"}) reads.push_back({name, key.text});
    }
    const std::vector<Reply> replies = client.pipeline(reads);
    for (size_t at = 0; at < replies.size(); at += 3) {
      const std::string& key = reads[at][1];
      const std::string& type = replies[at].text;
      data[fmt::format("{}:{}", db, key)] =
          fmt::format("{} {} {}", type, replies[at + 1].integer,
                      type == "string" ? replies[at + 2].text : value_of(client, key, type));
    }
  }
  for (const wire::Value& library : client.run({"function", "list", "withcode"}).items) {
    data["library " + library.items[1].text] = library.items.back().text;
  }
  return data;
}

testing::AssertionResult same(const DataSet& actual, const DataSet& expected) {
  const auto [one, other] =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  if (one == actual.end() && other == expected.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "\nactual:   " << (one == actual.end() ? "" : testing::PrintToString(*one))
         << "\nexpected: " << (other == expected.end() ? "" : testing::PrintToString(*other));
}

std::string info(const Server& server, std::string_view field) {
  const std::string text = server.connect().run({"info"}).text;
  const size_t name = text.find(fmt::format("\n{}:", field));
  if (name == std::string::npos) return {};
  const size_t value = name + field.size() + 2;
  return text.substr(value, text.find('\r', value) - value);
}

bool info_becomes(const Server& server, std::string_view field, std::string_view value) {
  return wait_until([&] { return info(server, field) == value; });
}

void fill(const Server& server, size_t count, size_t value_size) {
  server.connect().run({"eval",
                        "for i = 0, ARGV[1] - 1 do redis.call('set', 'key:' .. i, ARGV[2]) end",
                        "0", std::to_string(count), std::string(value_size, 'v')});
}

void add_newer_kinds(const Server& server, bool filters_too) {
  std::vector<Command> commands{
      {"hset", "small", "a", "1", "b", "2", "c", "3"},
      {"hexpire", "small", "9000", "fields", "2", "a", "b"},
      {"hpersist", "small", "fields", "1", "b"},
      {"hincrbyfloat", "small", "a", "0.5"},
      {"hsetex", "large", "ex", "8000", "fields", "2", "a", std::string(200, 'x'), "b", "2"},
      {"hgetex", "large", "px", "7000000", "fields", "1", "b"},
      {"hset", "large", "c", "3"}};
  for (int item = 0; filters_too && item < 1500; ++item) {
    commands.push_back({"bf.add", "bloom", std::to_string(item)});
    commands.push_back(
        {item % 5 == 4 ? "cf.del" : "cf.add", "cuckoo", std::to_string(item - item % 5 / 4)});
  }
  server.connect().pipeline(commands);
}

void write_randomly(const Server& server, uint64_t seed, size_t commands) {
  CommandMaker maker(seed);
  std::vector<Command> batch{
      {"function", "load", "replace",
       fmt::format("#!lua name=lib\nredis.register_function('f', function() return {} end)",
                   seed)}};
  while (batch.size() < commands) {
    const size_t family = maker.below(families().size() + 1);
    const auto& forms = family < families().size() ? families()[family].forms : unrepeatable;
    Form form = forms[maker.below(forms.size())];
    form.mistakes = Mistakes::none;
    const Command command = maker.make(form);
    // Redis 7.0 does not log a BITFIELD that grows its key and then overflows.
    if (std::count(command.begin(), command.end(), "fail") > 0) continue;
    const bool wrapped = form.blocking || maker.below(10) == 0;
    if (wrapped) batch.push_back({"multi"});
    batch.push_back(command);
    if (wrapped)
      batch.insert(batch.end(), {{"eval", script, "0", std::to_string(batch.size())}, {"exec"}});
  }
  server.connect().pipeline(batch);
}

Background::Background(std::function<void(uint64_t)> work)
    : thread_([this, work = std::move(work)] {
        try {
          for (uint64_t round = 0; !stopping_; ++round) work(round);
        } catch (const std::exception&) {
          stopping_ = true;
        }
      }) {}

Background::~Background() {
  stopping_ = true;
  thread_.join();
}

Server start_peer(const char* variable, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), std::getenv(variable));
  return loadtest::start_redis_like({.command = std::move(arguments)});
}

}  // namespace seawall::test
