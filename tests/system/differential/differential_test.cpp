#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/system/differential/command_maker.h"

// Sends the same random commands to redis-server and to seawall-node, and expects the same replies
// and keyspace events. Other seeds: --gtest_shuffle --gtest_repeat=N.
namespace seawall::test {
namespace {

using wire::Kind;
using wire::Value;

constexpr size_t batches = 20;
constexpr size_t batch_size = 150;

void sort_items(Value& value, size_t run) {
  // A scan's members come behind its cursor.
  if (value.items.size() == 2 && value.items[0].kind == Kind::bulk &&
      value.items[1].kind == Kind::array)
    return sort_items(value.items[1], run);
  std::multimap<std::string, std::span<const Value>> runs;
  const std::vector<Value> items = std::move(value.items);
  for (size_t i = 0; i < items.size(); i += run)
    runs.emplace(Reply{items[i]}.str(), std::span(items).subspan(i, run));
  value.items.clear();
  for (const auto& [text, members] : runs)
    value.items.insert(value.items.end(), members.begin(), members.end());
}

void keep_shape(Value& value) {
  if (!value.is_error()) value.text.clear();
  value.integer = std::min<int64_t>(value.integer, 0);
  for (Value& item : value.items) keep_shape(item);
}

void drop_times(Value& value) {
  static const std::set<std::string> labels = {"idle", "seen-time", "radix-tree-keys",
                                               "radix-tree-nodes"};
  std::vector<Value>& items = value.items;
  // A delivery ends with a time and a count.
  const size_t size = items.size();
  if (size > 2 && items[size - 1].kind == Kind::integer && items[size - 2].kind == Kind::integer)
    items[size - 2] = {};
  for (size_t i = 0; i < size; ++i) {
    if (i > 0 && labels.contains(items[i - 1].text)) items[i] = {};
    drop_times(items[i]);
  }
}

Reply comparable(Reply reply, Compare compare) {
  if (compare == Compare::unordered) sort_items(reply, 1);
  if (compare == Compare::unordered_pairs) sort_items(reply, 2);
  if (compare == Compare::shape) keep_shape(reply);
  if (compare == Compare::without_times) drop_times(reply);
  return reply;
}

struct Script {
  std::vector<Command> commands;
  std::vector<Compare> compares;

  void add(const Command& command, Compare compare = Compare::exactly) {
    commands.push_back(command);
    compares.push_back(compare);
  }

  void add(const Form& form, const Command& command) {
    if (form.blocking) add({"multi"});
    add(command, form.compare);
    if (form.blocking) add({"exec"});
    if (!form.then.empty() && command.size() > 1) add({std::string(form.then), command[1]});
  }

  // Reads a key whatever its type; the commands for other types fail alike.
  void add_reads(const std::string& key) {
    add({"get", key});
    add({"lrange", key, "0", "-1"});
    add({"smembers", key}, Compare::unordered);
    add({"hgetall", key}, Compare::unordered_pairs);
    add({"zrange", key, "0", "-1", "withscores"});
    add({"xinfo", "stream", key, "full", "count", "0"}, Compare::without_times);
  }
};

struct Side {
  Server server;
  Client client = server.connect();
  Client listener = server.connect();

  Side(Server started, int protocol) : server(std::move(started)) {
    client.run({"hello", std::to_string(protocol)});
    listener.run({"psubscribe", "__keyevent*"});
  }

  std::vector<std::string> take_events() {
    client.run({"publish", "__keyevent_end", ""});
    std::vector<std::string> events;
    for (Reply event = listener.read(); event[2] != "__keyevent_end"; event = listener.read())
      events.push_back(event[2].text + " " + event[3].text);
    return events;
  }
};

// RESP3 runs with low thresholds, so that it meets the large form of each type.
std::vector<std::string> settings(int protocol) {
  std::vector<std::string> arguments = {"--notify-keyspace-events", "EA"};
  if (protocol == 3)
    arguments.insert(arguments.end(),
                     {"--hash-max-listpack-entries", "6", "--zset-max-listpack-entries", "4",
                      "--set-max-intset-entries", "4", "--stream-node-max-entries", "3"});
  return arguments;
}

class Differential : public testing::TestWithParam<std::tuple<size_t, int>> {
 protected:
  void run(const Script& script) {
    const std::vector<Reply> expected = redis_.client.pipeline(script.commands);
    const std::vector<Reply> actual = node_.client.pipeline(script.commands);
    for (size_t i = 0; i < expected.size(); ++i) {
      const bool in_transaction = script.commands[i][0] == "exec";
      ASSERT_EQ(comparable(actual[i], script.compares[i]),
                comparable(expected[i], script.compares[i]))
          << testing::PrintToString(script.commands[in_transaction ? i - 1 : i]);
    }
  }

  // Each server takes over the other's copy of every key.
  void trade_dumps() {
    Script reads;
    for (const Value& key : redis_.client.run({"keys", "*"}).items) {
      const Reply from_redis = redis_.client.run({"dump", key.text});
      const Reply from_node = node_.client.run({"dump", key.text});
      reads.add_reads(key.text);
      ASSERT_EQ(node_.client.run({"restore", key.text, "0", from_redis.text, "replace"}), "OK");
      ASSERT_EQ(redis_.client.run({"restore", key.text, "0", from_node.text, "replace"}), "OK");
    }
    run(reads);
  }

  const int protocol_ = std::get<1>(GetParam());
  Side redis_{start_redis(settings(protocol_)), protocol_};
  Side node_{start_node(settings(protocol_)), protocol_};
};

TEST_P(Differential, RepliesAndEventsAreThoseOfRedis) {
  const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1;
  CommandMaker maker(seed * 10 + protocol_);
  const std::vector<Form>& forms = families()[std::get<0>(GetParam())].forms;
  for (size_t batch = 0; batch < batches; ++batch) {
    Script script;
    script.add({"del", "h0", "a0"});
    script.add(batch % 2 == 0 ? Command{"set", "h0", "text"} : Command{"lpush", "a0", "item"});
    for (size_t i = 0; i < batch_size; ++i) {
      const Form& form = forms[maker.below(forms.size())];
      script.add(form, maker.make(form));
    }
    ASSERT_NO_FATAL_FAILURE(run(script));
    ASSERT_EQ(node_.take_events(), redis_.take_events());
  }
  trade_dumps();
}

INSTANTIATE_TEST_SUITE_P(Families, Differential,
                         testing::Combine(testing::Range<size_t>(0, families().size()),
                                          testing::Values(2, 3)),
                         [](const auto& test) {
                           return std::string(families()[std::get<0>(test.param)].name) + "_resp" +
                                  std::to_string(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace seawall::test
