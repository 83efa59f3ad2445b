#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "backend/cluster/nodes_text.h"
#include "wire/text.h"

namespace seawall::backend::cluster {
namespace {

using testing::HasSubstr;

NodeId id_of(char digit) { return NodeId::parse(std::string(40, digit)).value_or(NodeId()); }

Message sample(Message::Type type) {
  Message message{.type = type,
                  .sender = id_of('a'),
                  .address = {"::1", 7000, 17000, 6000},
                  .primary = id_of('b'),
                  .current_epoch = 9,
                  .config_epoch = 7,
                  .subject = id_of('c'),
                  .channel = "news",
                  .payload = "high tide"};
  message.slots.add(9);
  if (!message.is_heartbeat()) return message;
  message.gossip.push_back({id_of('d'), {"10.0.0.4", 1, 2}, node_flag::suspected});
  message.hostname = "eight.ch";
  return message;
}

void set_size(std::string& bytes) {
  for (int at = 0; at < 4; ++at) bytes[4 + at] = static_cast<char>(bytes.size() >> (24 - 8 * at));
}

TEST(BusMessage, EveryTypeComesBackAsItWas) {
  for (size_t type = 0; type < Message::type_names.size(); ++type) {
    const std::string bytes = encode(sample(static_cast<Message::Type>(type)));
    const Result<Message> message = decode(bytes);
    ASSERT_TRUE(message.ok()) << message.message();
    EXPECT_EQ(encode(*message), bytes);
    EXPECT_EQ(message->address, sample(message->type).address);
    EXPECT_TRUE(message->slots.has(9));
  }
}

TEST(BusMessage, UnknownTypesAndExtensionsArePassedOver) {
  constexpr size_t low_type_byte = 13;
  constexpr size_t low_extension_count_byte = 2215;
  std::string bytes = encode(sample(Message::Type::ping));
  bytes += std::string("\0\0\0\x10\0\x63\0\0", 8) + "whatever";
  ++bytes[low_extension_count_byte];
  set_size(bytes);
  ASSERT_TRUE(decode(bytes).ok());
  EXPECT_EQ(decode(bytes)->hostname, "eight.ch");
  bytes[low_type_byte] = 40;
  EXPECT_TRUE(decode(bytes).ok());
}

TEST(BusMessage, OneThatIsCutShortOrTooLongIsRefused) {
  for (const auto type : {Message::Type::ping, Message::Type::publish, Message::Type::update}) {
    const std::string whole = encode(sample(type));
    for (size_t size = 8; size <= whole.size() + 1; ++size) {
      std::string bytes = (whole + '\0').substr(0, size);
      set_size(bytes);
      EXPECT_EQ(decode(bytes).ok(), size == whole.size()) << size;
    }
  }
}

TEST(BusMessage, NamesThatWouldBreakALineAreRefused) {
  Message message = sample(Message::Type::ping);
  message.hostname = "a\nb";
  EXPECT_FALSE(decode(encode(message)).ok());
  message = sample(Message::Type::ping);
  message.gossip[0].address.ip = "a b";
  EXPECT_FALSE(decode(encode(message)).ok());
}

RC_GTEST_PROP(SlotSet, RangesCoverJustItsSlots, ()) {
  SlotSet slots;
  for (int run = *rc::gen::inRange(0, 8); run > 0; --run) {
    const int first = *rc::gen::resize(100, rc::gen::inRange(-100, +slot_count));
    for (int slot = first + *rc::gen::inRange(0, 300); slot >= first; --slot) {
      slots.add((slot + slot_count) % slot_count);
    }
  }
  SlotSet again;
  int previous = -2;
  for (const auto [first, last] : slots.ranges()) {
    RC_ASSERT(first > std::exchange(previous, last) + 1);
    for (int slot = first; slot <= last; ++slot) again.add(slot);
  }
  RC_ASSERT(again == slots);
}

/// `A`, `B` and `C` stand for ids.
std::string with_ids(std::string_view text) {
  std::string full;
  for (const char letter : text) {
    letter >= 'A' && letter <= 'C' ? full.append(40, wire::to_lower(letter)) : full += letter;
  }
  return full;
}

std::string rewritten(std::string_view text) {
  const std::string full = with_ids(text);
  const auto lines = wire::split(full, "\n");
  const Result<View> view = read_nodes_file(std::vector<std::string>(lines.begin(), lines.end()));
  return view.ok() ? write_nodes_file(*view) : view.message();
}

TEST(NodesText, IsWrittenAsItWasRead) {
  constexpr std::string_view text =
      "A ::1:7000@17000,one.example myself,master - 0 0 3 connected 0-5 7 [7->-C] [9-<-C]\n"
      "B 10.0.0.2:7001@17001 slave,nofailover A 0 0 3 disconnected\n"
      "C :0@0 master,noaddr - 0 0 4 disconnected 8-16383\n"
      "vars currentEpoch 6 lastVoteEpoch 5\n";
  EXPECT_EQ(rewritten(text), with_ids(text));
}

TEST(NodesText, TakesTheFormsOfOlderAndNewerServers) {
  EXPECT_EQ(
      rewritten("A 10.0.0.1:7000@17000,,tls-port=0,shard-id=B myself,master - 0 5 1 connected\n"
                "B 10.0.0.2:7001 master,fail? - 4 5 2 connected 3\n"),
      with_ids("A 10.0.0.1:7000@17000 myself,master - 0 0 1 connected\n"
               "B 10.0.0.2:7001@17001 master - 0 0 2 disconnected 3\n"
               "vars currentEpoch 2 lastVoteEpoch 0\n"));
}

TEST(NodesText, AMistakeIsNamedWithItsLine) {
  const std::string me = "A :1@2 myself,master - 0 0 0 connected";
  EXPECT_THAT(rewritten(me + "\nB :1@2 master"), HasSubstr("line 2: it has too few fields"));
  EXPECT_THAT(rewritten(me + " 16384"), HasSubstr("line 1: \"16384\" is not a slot"));
  EXPECT_THAT(rewritten(me + " [1->-B]"), HasSubstr("is not a node of this file"));
  EXPECT_THAT(rewritten(me + "\n" + me), HasSubstr("line 2: it repeats a node"));
  EXPECT_THAT(rewritten("A nowhere myself - 0 0 0 connected"), HasSubstr("is not an address"));
  EXPECT_THAT(rewritten("B :1@2 master - 0 0 0 connected"), HasSubstr("myself"));
}

}  // namespace
}  // namespace seawall::backend::cluster
