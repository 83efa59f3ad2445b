// A nodes.conf, and then what its node hears on the bus: for each message, a byte that chooses the
// link and the time, and the message's bytes.

#include <boost/algorithm/string/replace.hpp>

#include "backend/cluster/machine.h"
#include "backend/cluster/nodes_text.h"
#include "tests/fuzz/target.h"
#include "wire/text.h"

namespace seawall::fuzz {
namespace {

using namespace backend::cluster;

// A message is mostly ids and an empty bitmap. Single bytes stand for those, so that changes land
// where they matter.
const std::pair<char, std::string> abbreviations[] = {
    {'A', std::string(40, 'a')}, {'B', std::string(40, 'b')},   {'D', std::string(40, 'd')},
    {'F', std::string(40, 'f')}, {'~', std::string(512, '\0')}, {'^', std::string(32, '\0')}};

std::string expanded(std::string_view input) {
  std::string bytes;
  for (const char byte : input) {
    const auto* found =
        std::ranges::find(abbreviations, byte, &std::pair<char, std::string>::first);
    found == std::end(abbreviations) ? bytes += byte : bytes += found->second;
  }
  return bytes;
}

std::string abbreviated(std::string bytes) {
  for (const auto& [byte, full] : abbreviations) boost::replace_all(bytes, full, std::string{byte});
  return bytes;
}

Result<View> read_view(std::string_view text) {
  const auto lines = wire::split(text, "\n");
  return read_nodes_file(std::vector<std::string>(lines.begin(), lines.end()));
}

void hear(Machine& machine, size_t link_choice, std::string bytes) {
  constexpr size_t size_offset = 4;
  for (size_t at = 0; at < 4 && size_offset + at < bytes.size(); ++at) {
    bytes[size_offset + at] = static_cast<char>(bytes.size() >> (24 - 8 * at));
  }
  const Fenced fenced(bytes);
  const Result<size_t> size = message_size(fenced.view());
  if (!size.ok() || *size == 0) return;
  const Result<Message> message = decode(fenced.view());
  const auto& links = machine.links();
  const LinkId link = link_choice < links.size() ? std::next(links.begin(), link_choice)->first
                                                 : machine.accept("10.0.0.9", "10.0.0.1");
  message.ok() ? machine.receive(link, *message) : machine.link_lost(link);
}

NodeId id_of(char digit) { return NodeId::parse(std::string(40, digit)).value_or(NodeId()); }

}  // namespace

void run(std::string_view input) {
  Result<View> view = read_view(expanded(take_part(input)));
  if (!view.ok()) return;
  Machine machine(view.take(), {.address = {"", 7000, 17000}}, 1);
  Facts facts{.now = 1'700'000'000'000};
  machine.begin(facts);
  for (int step = 0; step < 16; ++step) {
    for (const Actions::Send& send : machine.settle().sends) {
      require_ok(decode(encode(*send.message)), "a node sends what others can read");
    }
    if (input.empty()) break;
    const uint8_t choice = take_byte(input);
    facts.followed_at = facts.now += choice / 8 * 250;
    machine.begin(facts);
    hear(machine, choice % 8, expanded(take_part(input)));
  }
  require_ok(read_view(write_nodes_file(machine.view())), "a node can read the file that it wrote");
}

std::vector<std::string> seeds() {
  constexpr std::string_view nodes =
      "A 10.0.0.1:1@2,one.example {}master - 0 0 1 connected 0-5 7 [7->-B] [9-<-B]\n"
      "B ::1:3@4 master,nofailover - 0 0 2 connected 8-20\n"
      "D 10.0.0.3:5@6 {}slave B 0 0 2 connected\n";
  std::vector<std::string> all;
  for (size_t type = 0; type < Message::type_names.size(); ++type) {
    Message message{.type = static_cast<Message::Type>(type),
                    .sender = id_of('b'),
                    .address = {"", 3, 4},
                    .flags = node_flag::primary,
                    .current_epoch = 3,
                    .config_epoch = 3,
                    .subject = id_of('d'),
                    .channel = "news"};
    message.slots.add(7);
    if (message.is_heartbeat()) {
      message.gossip.push_back({id_of('f'), {"10.0.0.4", 1, 2}, node_flag::suspected});
      message.hostname = "two.example";
    }
    std::string heard = divider + '\x10' + abbreviated(encode(message));
    message.primary = std::exchange(message.subject, id_of('b'));
    std::swap(*message.primary, message.sender);
    message.flags = node_flag::replica;
    heard += divider + '\x17' + abbreviated(encode(message));
    all.push_back(fmt::format(nodes, "myself,", "") + heard);
    all.push_back(fmt::format(nodes, "", "myself,") + heard);
  }
  all.push_back(abbreviated(fmt::format(nodes, "myself,", "")) + "vars lastVoteEpoch 1\n");
  return all;
}

}  // namespace seawall::fuzz
