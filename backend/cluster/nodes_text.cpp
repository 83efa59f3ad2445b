#include "backend/cluster/nodes_text.h"

#include <fmt/format.h>

#include <set>

#include "wire/log.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::backend::cluster {
namespace {

using Fields = std::vector<std::string_view>;

enum Field : size_t { id_field, address_field, flags_field, primary_field, epoch_field = 6 };
constexpr size_t first_slot_field = 8;
constexpr std::string_view blanks = " \t";
constexpr std::string_view leaves_for = "->-";
constexpr std::string_view comes_from = "-<-";

constexpr std::pair<uint16_t, std::string_view> flag_names[] = {
    {node_flag::myself, "myself"},     {node_flag::primary, "master"},
    {node_flag::replica, "slave"},     {node_flag::suspected, "fail?"},
    {node_flag::failed, "fail"},       {node_flag::handshake, "handshake"},
    {node_flag::no_address, "noaddr"}, {node_flag::no_failover, "nofailover"}};

Error bad(std::string_view what, std::string_view text) {
  return fail("{} is not {}", log::quoted(text), what);
}

Result<int64_t> number_in(std::string_view text, int64_t max, std::string_view what) {
  const int64_t value = wire::parse_integer(text).value_or(-1);
  if (value < 0 || value > max) return bad(what, text);
  return value;
}

Result<Slot> slot_in(std::string_view text) {
  return static_cast<Slot>(TRY(number_in(text, slot_count - 1, "a slot")));
}

Result<Epoch> epoch_in(std::string_view text) {
  return static_cast<Epoch>(TRY(number_in(text, INT64_MAX, "an epoch")));
}

Result<NodeId> id_in(std::string_view text) {
  if (const auto id = NodeId::parse(text)) return *id;
  return bad("a node id", text);
}

Result<Node*> node_in(View& view, std::string_view text) {
  if (Node* node = view.find(TRY(id_in(text)))) return node;
  return bad("a node of this file", text);
}

Result<uint16_t> flags_in(std::string_view text) {
  uint16_t flags = 0;
  for (const std::string_view name : wire::split(text, ",")) {
    const auto* known = std::find_if(std::begin(flag_names), std::end(flag_names),
                                     [name](const auto& flag) { return flag.second == name; });
    if (known == std::end(flag_names) && name != "noflags") return bad("a flag", name);
    if (known != std::end(flag_names)) flags |= known->first;
  }
  return flags;
}

/// ip:port[@bus-port][,hostname][,name=value ...]; newer servers write the last part.
Status read_address(std::string_view text, Node& node) {
  const std::string_view endpoint = text.substr(0, text.find(','));
  const std::string_view rest = text.substr(std::min(endpoint.size() + 1, text.size()));
  const size_t at = endpoint.find('@');
  const size_t colon = endpoint.substr(0, at).rfind(':');
  node.address.ip = endpoint.substr(0, colon);
  node.hostname = rest.substr(0, rest.find(','));
  if (colon > Address::max_ip_size || !is_plain_name(node.address.ip + node.hostname)) {
    return bad("an address", text);
  }
  node.address.port =
      TRY(number_in(endpoint.substr(0, at).substr(colon + 1), UINT16_MAX, "a port"));
  node.address.bus_port = at == endpoint.npos
                              ? node.address.port + Address::bus_port_offset
                              : TRY(number_in(endpoint.substr(at + 1), UINT16_MAX, "a port"));
  return {};
}

Status read_slots(std::string_view text, View& view, Node& node) {
  const size_t dash = text.find('-');
  if (text.starts_with('[') && text.ends_with(']') && dash != text.npos) {
    const std::string_view way = text.substr(dash, text.size() - 1 - dash);
    if (!way.starts_with(leaves_for) && !way.starts_with(comes_from)) return bad("a slot", text);
    const Slot slot = TRY(slot_in(text.substr(1, dash - 1)));
    Node* other = TRY(node_in(view, way.substr(leaves_for.size())));
    (way.starts_with(leaves_for) ? view.migrating : view.importing)[slot] = other;
    return {};
  }
  const Slot first = TRY(slot_in(text.substr(0, dash)));
  const Slot last = dash == text.npos ? first : TRY(slot_in(text.substr(dash + 1)));
  if (first > last || node.is_replica) return bad("a range of a primary's slots", text);
  for (Slot slot = first; slot <= last; ++slot) view.assign(slot, &node);
  return {};
}

Status read_node(const Fields& fields, View& view) {
  Node& node = *TRY(node_in(view, fields[id_field]));
  TRY(read_address(fields[address_field], node));
  const uint16_t flags = TRY(flags_in(fields[flags_field]));
  node.is_replica = flags & node_flag::replica;
  node.never_fails_over = flags & node_flag::no_failover;
  node.address_is_lost = flags & node_flag::no_address;
  if (node.is_replica && fields[primary_field] != "-") {
    node.primary = TRY(node_in(view, fields[primary_field]));
    if (node.primary == &node) return Error("a node follows itself");
    node.primary->deserves_replica = true;
  }
  // A replica's line has its primary's epoch.
  const Epoch epoch = TRY(epoch_in(fields[epoch_field]));
  if (!node.is_replica) node.config_epoch = epoch;
  view.current_epoch = std::max(view.current_epoch, epoch);
  for (size_t at = first_slot_field; at < fields.size(); ++at) {
    TRY(read_slots(fields[at], view, node));
  }
  return {};
}

Status read_variables(const Fields& fields, View& view) {
  if (fields.size() % 2 == 0) return Error("a variable has no value");
  for (size_t at = 1; at < fields.size(); at += 2) {
    if (fields[at] == "currentEpoch") {
      view.current_epoch = std::max(view.current_epoch, TRY(epoch_in(fields[at + 1])));
    } else if (fields[at] == "lastVoteEpoch") {
      view.last_vote_epoch = TRY(epoch_in(fields[at + 1]));
    }
  }
  return {};
}

template <class Read>
Status for_each_line(std::span<const std::string> lines, Read read) {
  for (size_t index = 0; index < lines.size(); ++index) {
    const Fields fields = wire::split(lines[index], blanks);
    const Status status = fields.empty() ? Status() : read(fields);
    if (!status.ok()) return fail("line {}: {}", index + 1, status.message());
  }
  return {};
}

}  // namespace

std::string describe_node(const View& view, const Node& node, bool tls) {
  const bool is_me = &node == &view.me();
  const uint16_t flags = flags_of(node, view);
  Fields names;
  for (const auto& [flag, name] : flag_names) {
    if (flags & flag) names.push_back(name);
  }
  std::string line = fmt::format(
      "{} {}:{}@{}{}{} {} {} {} {} {} {}", node.id.text(), node.address.ip,
      port_for(node.address, tls), node.address.bus_port, node.hostname.empty() ? "" : ",",
      node.hostname, fmt::join(names, ","), node.primary ? node.primary->id.text() : "-",
      node.asked_at, node.answered_at, (node.primary ? *node.primary : node).config_epoch,
      is_me || node.connected ? "connected" : "disconnected");
  for (const auto [first, last] : node.slots.ranges()) {
    line += first == last ? fmt::format(" {}", first) : fmt::format(" {}-{}", first, last);
  }
  if (!is_me) return line;
  for (const auto& [slot, target] : view.migrating) {
    line += fmt::format(" [{}{}{}]", slot, leaves_for, target->id.text());
  }
  for (const auto& [slot, source] : view.importing) {
    line += fmt::format(" [{}{}{}]", slot, comes_from, source->id.text());
  }
  return line;
}

std::string write_nodes_file(const View& view) {
  std::string text;
  for (const auto& [id, node] : view) {
    if (!node.in_handshake) text += describe_node(view, node, true) + '\n';
  }
  return text + fmt::format("vars currentEpoch {} lastVoteEpoch {}\n", view.current_epoch,
                            view.last_vote_epoch);
}

// Lines name nodes that come later, so the ids are gathered first.
Result<View> read_nodes_file(std::span<const std::string> lines) {
  std::set<NodeId> ids;
  std::optional<NodeId> my_id;
  TRY(for_each_line(lines, [&](const Fields& fields) -> Status {
    if (fields[0] == "vars") return {};
    if (fields.size() < first_slot_field) return Error("it has too few fields");
    const NodeId id = TRY(id_in(fields[id_field]));
    if (!ids.insert(id).second) return Error("it repeats a node");
    if (ids.size() > View::max_nodes) return fail("there are over {} nodes", View::max_nodes);
    const bool is_me = TRY(flags_in(fields[flags_field])) & node_flag::myself;
    return is_me && std::exchange(my_id, id) ? Error("a second node is myself") : Status();
  }));
  if (!my_id) return Error("no line has the flag myself");
  View view(*my_id);
  for (const NodeId& id : ids) view.add(id);
  TRY(for_each_line(lines, [&](const Fields& fields) {
    return fields[0] == "vars" ? read_variables(fields, view) : read_node(fields, view);
  }));
  if (view.me().is_replica && !view.me().primary) return Error("this replica has no primary");
  return view;
}

}  // namespace seawall::backend::cluster
