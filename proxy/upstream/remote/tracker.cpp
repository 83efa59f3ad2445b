#include "proxy/upstream/remote/tracker.h"

#include <algorithm>

#include "wire/session/server.h"
#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

/// In CLIENT TRACKING ON.
constexpr size_t first_option = 3;

}  // namespace

Tracker::Tracker(Pipeline& pipeline)
    : pipeline_(pipeline), lane_(pipeline.lane()), client_(pipeline.client()) {
  pipeline.own_link = [this](Station& station) { return link_to(station); };
  client_.activity.tracking = true;
}

Tracker::~Tracker() {
  pipeline_.own_link = nullptr;
  for (auto& entry : lines_) release(entry.second);
  client_.activity.tracking = false;
  client_.activity.redirect = -1;
}

void Tracker::release(Line& line) {
  Link* const link = std::exchange(line.link, nullptr);
  if (!link) return;
  pipeline_.forget(*link);
  link->on_push = nullptr;
  link->on_lost = nullptr;
  link->spent = true;
  link->drop("tracking has ended");
  lane_.give_back(*link);
}

void Tracker::apply(Words command, uint64_t redirect) {
  const bool was_redirected = std::exchange(redirect_, redirect) != 0;
  const bool moves = was_redirected != (redirect != 0);
  client_.activity.redirect = static_cast<int64_t>(redirect);
  redirect_broken_ = false;
  if (!moves && !commands_.empty() && commands_.back() == command) return;
  commands_.push_back(std::move(command));
}

Link* Tracker::link_to(Station& station) {
  Line& line = lines_[station.node];
  if (redirect_ != 0 && line.listener_id.empty()) {
    listen(line, station.node);
    return nullptr;
  }
  if (!line.link) {
    line.link = lane_.borrow_new(station, client_.protocol, client_.db);
    if (!line.link) return nullptr;
    line.link->on_push = [this](std::string_view push) {
      if (push.find("invalidate") != push.npos) client_.push(push);
    };
    line.link->on_lost = [this] { invalidate({}); };
  }
  // The same link goes on after a change of options, and so the node keeps the keys that it tracks.
  for (auto& setup = line.link->setup; setup.size() < commands_.size();) {
    auto& added = setup.emplace_back(commands_[setup.size()]);
    if (redirect_ != 0) added.insert(added.end(), {"REDIRECT", line.listener_id});
    line.link->prepare(Views(added.begin(), added.end()));
  }
  return line.link;
}

void Tracker::listen(Line& line, const NodePtr& node) {
  if (std::exchange(line.listener_asked, true)) return;
  line.listener = std::make_unique<wire::Peer>(
      lane_.loop(), lane_.shared().destination(node->address, Protocol::resp3),
      lane_.shared().config.timeout);
  line.listener->on_message = [this](const wire::Value& push) {
    if (push.items.size() == 2) invalidate(push.items[1]);
  };
  line.listener->on_lost = [this, &line] {
    if (line.link) invalidate({});
    line.listener_asked = false;
    line.listener_id.clear();
    release(line);
  };
  line.listener->ask({"CLIENT", "ID"}, [this, &line](const Result<wire::Value>& id) {
    if (!id.ok()) return;
    line.listener_id = std::to_string(id->integer);
    lane_.wake();
  });
}

void Tracker::invalidate(const wire::Value& keys) {
  const auto target =
      redirect_ == 0 ? client_.shared_from_this() : client_.server().clients().find(redirect_);
  wire::Buffer message;
  wire::Reply out(message, (target ? *target : client_).protocol);
  if (!target) {
    redirect_broken_ = true;
    out.push(2);
    out.bulk("tracking-redir-broken");
    out.integer(static_cast<int64_t>(redirect_));
    if (out.resp3()) client_.push(message.view());
    return;
  }
  if (!out.resp3() && (redirect_ == 0 || !target->activity.subscribed())) return;
  out.push(out.resp3() ? 2 : 3);
  if (!out.resp3()) out.bulk("message");
  out.bulk(out.resp3() ? "invalidate" : "__redis__:invalidate");
  keys.is_null() ? out.null() : out.array(keys.items.size());
  for (const wire::Value& key : keys.items) out.bulk(key.text);
  target->push(message.view());
}

bool Tracker::has_option(std::string_view option) const {
  const Words& words = commands_.back();
  for (size_t at = first_option; at < words.size();
       at += wire::is_word(words[at], "prefix") ? 2 : 1) {
    if (wire::is_word(words[at], option)) return true;
  }
  return false;
}

void Tracker::describe(wire::Reply& out, uint32_t caching) const {
  Views flags{"on"};
  for (const std::string_view option : {"bcast", "optin", "optout"}) {
    if (has_option(option)) flags.push_back(option);
  }
  if (caching != 0)
    flags.emplace_back(caching == trait::caching_yes ? "caching-yes" : "caching-no");
  if (has_option("noloop")) flags.emplace_back("noloop");
  if (redirect_broken_) flags.emplace_back("broken_redirect");
  Views prefixes;
  for (const auto& words : commands_) {
    for (size_t at = first_option; at < words.size(); ++at) {
      if (wire::is_word(words[at], "prefix")) prefixes.emplace_back(words[++at]);
    }
  }
  if (prefixes.empty() && has_option("bcast")) prefixes.emplace_back();
  out.set(flags.size());
  for (const std::string_view flag : flags) out.bulk(flag);
  out.bulk("redirect");
  out.integer(static_cast<int64_t>(redirect_));
  out.bulk("prefixes");
  out.bulks(prefixes);
}

void Tracker::tick() {
  const auto& shards = lane_.topology().shards;
  std::erase_if(lines_, [&](auto& entry) {
    const bool leads = std::any_of(shards.begin(), shards.end(),
                                   [&](const auto& shard) { return shard.primary == entry.first; });
    if (leads || !pipeline_.empty()) return false;
    if (entry.second.link) invalidate({});
    release(lines_.at(entry.first));
    return true;
  });
  // Changes are broadcast only over a link that is open.
  for (const Topology::Shard& shard : shards) {
    if (Link* const link = link_to(*lane_.station_at(shard.primary->address))) link->usable();
  }
}

}  // namespace seawall::proxy::remote
