#include "proxy/upstream/remote/subscriber.h"

#include <algorithm>

#include "proxy/guard/replies.h"
#include "wire/acl/users.h"

namespace seawall::proxy::remote {
namespace {

using namespace std::chrono_literals;

constexpr auto between_attempts = 100ms;
constexpr std::string_view joining[] = {"subscribe", "psubscribe", "ssubscribe", "monitor"};
constexpr std::string_view leaving[] = {"unsubscribe", "punsubscribe", "sunsubscribe"};

/// Each node announces the events of its own keys only.
bool is_about_keys(std::string_view name) { return name.starts_with("__key"); }

/// A subscription's confirmations are messages, which CLIENT REPLY does not silence.
wire::Ticket reserve_reply(Client& client, bool is_monitor) {
  return is_monitor ? client.defer() : client.output().reserve(false);
}

}  // namespace

Subscriber::Feed::Feed(Subscriber& subscriber, NodePtr where)
    : owner(subscriber),
      node(std::move(where)),
      loan(owner.lane_.shared()),
      out(wire::Outbound::open(owner.lane_.loop(),
                               owner.lane_.shared().destination(node->address, Protocol::resp3),
                               *this)) {}

Subscriber::~Subscriber() {
  names_ = {};
  count();
}

Progress Subscriber::run(const Request& request) {
  const std::string_view name = request.command->name;
  const Kind kind = name == "monitor"                                ? monitor
                    : name.starts_with('p')                          ? pattern
                    : name == "ssubscribe" || name == "sunsubscribe" ? shard_channel
                                                                     : channel;
  pending_ = {.kind = kind, .deadline = lane_.loop().now() + lane_.shared().config.timeout};
  name == joining[kind] ? subscribe(kind, request.args.subspan(kind == monitor ? 0 : 1))
                        : unsubscribe(kind, request.args.subspan(1));
  count();
  ping_feeds();
  settle();
  return pending_ ? Progress::blocked : Progress::done;
}

void Subscriber::subscribe(Kind kind, Args names) {
  client_.take_pushes();
  pending_->ticket = reserve_reply(client_, kind == monitor);
  for (const std::string_view name : names) {
    if (const auto [entry, added] = names_[kind].emplace(kind == monitor ? "" : name); added) {
      pending_->added.push_back(*entry);
      place(kind, *entry);
    }
    kind == monitor ? void(pending_->reply = "+OK\r\n") : confirm(joining[kind], kind, name);
  }
}

void Subscriber::unsubscribe(Kind kind, Args names) {
  std::vector<std::string> dropped(names.begin(), names.end());
  if (names.empty()) dropped.assign(names_[kind].begin(), names_[kind].end());
  if (dropped.empty()) confirm(leaving[kind], kind, std::nullopt);
  for (const std::string& name : dropped) {
    remove(kind, name);
    confirm(leaving[kind], kind, name);
  }
}

void Subscriber::confirm(std::string_view command, Kind kind,
                         std::optional<std::string_view> name) {
  wire::Buffer buffer;
  wire::Reply out(buffer, client_.protocol);
  out.push(3);
  out.bulk(command);
  name ? out.bulk(*name) : out.null();
  out.integer(kind == shard_channel ? names_[kind].size()
                                    : names_[channel].size() + names_[pattern].size());
  pending_->reply += buffer.view();
}

void Subscriber::count() {
  client_.activity.channels = names_[channel].size();
  client_.activity.patterns = names_[pattern].size();
  client_.activity.shard_channels = names_[shard_channel].size();
  client_.activity.monitoring = !names_[monitor].empty();
}

std::vector<NodePtr> Subscriber::sources_of(Kind kind, std::string_view name) const {
  std::vector<NodePtr> nodes;
  if (kind == monitor || (kind != shard_channel && is_about_keys(name))) {
    for (const Topology::Shard& shard : lane_.topology().shards) nodes.push_back(shard.primary);
    return nodes;
  }
  const bool by_slot = kind == shard_channel && lane_.shared().cluster;
  if (const Station* station = lane_.primary(by_slot ? wire::slot_of(name) : any_slot)) {
    nodes.push_back(station->node);
  }
  return nodes;
}

void Subscriber::place(Kind kind, const std::string& name) {
  const std::vector<NodePtr> nodes = sources_of(kind, name);
  if (nodes.empty()) trouble_ = "no primary is known";
  for (const NodePtr& node : nodes) {
    auto feed = std::find_if(feeds_.begin(), feeds_.end(),
                             [&](const Feed& one) { return one.node == node; });
    if (feed == feeds_.end()) {
      if (!Loan::available(lane_.shared())) return void(trouble_ = Loan::exhausted);
      feed = feeds_.emplace(feed, *this, node);
    }
    if (!feed->names[kind].insert(name).second) continue;
    kind == monitor ? feed->out->send({joining[kind]}) : feed->out->send({joining[kind], name});
    feed->needs_ping = true;
  }
}

void Subscriber::remove(Kind kind, const std::string& name) {
  names_[kind].erase(name);
  for (Feed& feed : feeds_) {
    if (feed.names[kind].erase(name) == 0 || kind == monitor) continue;
    feed.out->send({leaving[kind], name});
    feed.needs_ping = true;
  }
}

void Subscriber::place_all_again() {
  epoch_ = lane_.epoch();
  next_attempt_ = lane_.loop().now() + between_attempts;
  trouble_.clear();
  feeds_.remove_if([this](const Feed& feed) {
    for (const Kind kind : {channel, pattern, shard_channel, monitor}) {
      for (const std::string& name : feed.names[kind]) {
        const std::vector<NodePtr> nodes = sources_of(kind, name);
        if (std::count(nodes.begin(), nodes.end(), feed.node) == 0) return true;
      }
    }
    return false;
  });
  for (const Kind kind : {channel, pattern, shard_channel, monitor}) {
    for (const std::string& name : names_[kind]) place(kind, name);
  }
  ping_feeds();
}

void Subscriber::ping_feeds() {
  for (Feed& feed : feeds_) {
    if (!std::exchange(feed.needs_ping, false)) continue;
    feed.out->send({"PING", "seawall"});
    ++feed.pings;
  }
}

void Subscriber::hear(Feed& feed, std::string_view reply) {
  if (reply[0] == '>') return pass_on(feed, reply);
  if (reply[0] == '$') {
    --feed.pings;
    if (pending_ && !client_.closed()) settle();
  } else if (reply.starts_with("-NOPERM") || reply.starts_with("-ERR")) {
    if (pending_) pending_->refusal = reply;
  } else if (is_error_reply(reply)) {
    lose(feed, "the node takes no subscription now");
  } else if (reply != "+OK\r\n" && !reply.ends_with("\"PING\" \"seawall\"\r\n") &&
             !reply.ends_with("\"INFO\" \"replication\"\r\n")) {
    client_.push(reply);
  }
}

void Subscriber::pass_on(Feed& feed, std::string_view push) {
  std::string_view rest = push;
  wire::Element type;
  wire::Element name;
  for (wire::Element* element : {&type, &type, &name}) wire::take_element(rest, *element);
  if (type.text == "sunsubscribe" && feed.names[shard_channel].contains(name.text)) {
    return lose(feed, "the channel's slot is being moved");
  }
  if (!type.text.ends_with("message")) return;
  if (type.text == "pmessage") wire::take_element(rest, name);
  // A cluster gives a published message to every node, and one copy is enough.
  const Station* const home = lane_.primary(any_slot);
  if (home && home->node != feed.node && type.text != "smessage" &&
      !name.text.starts_with("__keyspace@") && !name.text.starts_with("__keyevent@")) {
    return;
  }
  if (client_.protocol == Protocol::resp3) return client_.push(push);
  client_.push(std::string("*").append(push.substr(1)));
}

void Subscriber::lose(Feed& feed, std::string_view cause) {
  trouble_ = cause;
  lane_.shared().topology_in_doubt = true;
  feeds_.remove_if([&feed](const Feed& one) { return &one == &feed; });
}

void Subscriber::settle() {
  const bool confirmed =
      (trouble_.empty() || !pending_->ticket) &&
      std::none_of(feeds_.begin(), feeds_.end(), [](const Feed& feed) { return feed.pings > 0; });
  if (!confirmed && lane_.loop().now() < pending_->deadline) return;
  Pending done = *std::exchange(pending_, std::nullopt);
  if (done.ticket && (!confirmed || !done.refusal.empty())) {
    done.reply = confirmed ? done.refusal
                           : unavailable_reply(trouble_.empty() ? "it does not answer" : trouble_);
    for (const std::string& name : done.added) remove(done.kind, name);
    count();
  }
  client_.take_pushes();
  client_.complete(done.ticket ? *done.ticket : reserve_reply(client_, false), done.reply);
  client_.resume();
}

/// Its user may have lost channels since it subscribed.
bool Subscriber::is_permitted() {
  const uint64_t version = client_.user().version();
  if (std::exchange(permissions_checked_, version) == version) return true;
  for (const Kind kind : {channel, pattern, shard_channel}) {
    for (const std::string& name : names_[kind]) {
      if (!client_.permissions().allows_channel(name, kind == pattern)) return false;
    }
  }
  return true;
}

void Subscriber::tick() {
  if (!is_permitted()) return client_.kill();
  if (epoch_ != lane_.epoch() || (!trouble_.empty() && lane_.loop().now() >= next_attempt_)) {
    place_all_again();
  }
  if (pending_) settle();
}

}  // namespace seawall::proxy::remote
