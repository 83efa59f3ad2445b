#include "backend/messaging/pubsub.h"

#include "backend/engine/session.h"
#include "backend/messaging/prefixes.h"
#include "wire/acl/users.h"
#include "wire/glob.h"

namespace seawall::backend {
namespace {

constexpr std::array all_topics{Topic::channel, Topic::pattern, Topic::shard_channel};

void count_subscriptions(wire::Client& client) {
  client.activity.channels = subscriptions_of(client, Topic::channel).names.size();
  client.activity.patterns = subscriptions_of(client, Topic::pattern).names.size();
  client.activity.shard_channels = subscriptions_of(client, Topic::shard_channel).names.size();
}

/// The message is written once: the two protocols differ only in its first byte.
size_t send(const std::unordered_set<wire::Client*>& clients,
            std::initializer_list<std::string_view> words) {
  constexpr size_t kept_bytes = 64 * 1024;
  thread_local wire::Buffer message;
  message.clear();
  for (wire::Client* client : clients) {
    // One that a long message has closed may have thousands more patterns that match it.
    if (client->closed()) continue;
    if (message.empty()) wire::Reply(message, wire::Protocol::resp2).bulks(words);
    message.data()[0] = client->protocol == wire::Protocol::resp3 ? '>' : '*';
    client->push(message.view());
  }
  if (message.capacity() > kept_bytes) message = wire::Buffer();
  return clients.size();
}

}  // namespace

Subscriptions& subscriptions_of(wire::Client& client, Topic topic) {
  return Session::of(client).subscriptions[static_cast<size_t>(topic)];
}

void PubSub::subscribe(wire::Client& client, Topic topic, std::string_view name) {
  Subscriptions& own = subscriptions_of(client, topic);
  if (!own.names.emplace(name).second) return;
  own.name_bytes += name.size();
  count_subscriptions(client);
  const std::lock_guard lock(mutex_);
  auto& entry = *map_of(topic).try_emplace(std::string(name)).first;
  entry.second.insert(&client);
  if (topic == Topic::pattern) patterns_[std::string(wire::glob_prefix(name))].insert(&entry);
}

void PubSub::unsubscribe(wire::Client& client, Topic topic, std::string_view name) {
  Subscriptions& own = subscriptions_of(client, topic);
  const auto subscription = own.names.find(name);
  if (subscription == own.names.end()) return;
  remove(client, topic, name);
  own.name_bytes -= name.size();
  own.names.erase(subscription);
  count_subscriptions(client);
}

void PubSub::remove(wire::Client& client, Topic topic, std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto entry = map_of(topic).find(name);
  if (entry == map_of(topic).end()) return;
  entry->second.erase(&client);
  if (!entry->second.empty()) return;
  const auto alike =
      topic == Topic::pattern ? patterns_.find(wire::glob_prefix(name)) : patterns_.end();
  if (alike != patterns_.end()) {
    alike->second.erase(&*entry);
    if (alike->second.empty()) patterns_.erase(alike);
  }
  map_of(topic).erase(entry);
}

void PubSub::unsubscribe_all(wire::Client& client) {
  for (const Topic topic : all_topics) {
    const auto& names = subscriptions_of(client, topic).names;
    while (!names.empty()) unsubscribe(client, topic, *names.begin());
  }
}

size_t PubSub::publish(Topic topic, std::string_view channel, std::string_view message) {
  const std::shared_lock lock(mutex_);
  size_t sent = 0;
  if (const auto found = map_of(topic).find(channel); found != map_of(topic).end()) {
    sent =
        send(found->second, {topic == Topic::channel ? "message" : "smessage", channel, message});
  }
  if (topic != Topic::channel) return sent;
  for_each_prefix_of(channel, patterns_, [&](const auto& alike) {
    for (const Map::value_type* entry : alike) {
      if (!wire::glob_matches(entry->first, channel)) continue;
      sent += send(entry->second, {"pmessage", entry->first, channel, message});
    }
  });
  return sent;
}

std::vector<std::string> PubSub::names(Topic topic) const {
  const std::shared_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& entry : map_of(topic)) names.push_back(entry.first);
  return names;
}

size_t PubSub::count(Topic topic) const {
  const std::shared_lock lock(mutex_);
  return map_of(topic).size();
}

size_t PubSub::subscribers(Topic topic, std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = map_of(topic).find(name);
  return found == map_of(topic).end() ? 0 : found->second.size();
}

void PubSub::enforce(const wire::User& user) const {
  const auto permissions = user.permissions();
  const std::shared_lock lock(mutex_);
  for (const Topic topic : all_topics) {
    for (const auto& [name, clients] : map_of(topic)) {
      if (permissions->allows_channel(name, topic == Topic::pattern)) continue;
      for (wire::Client* client : clients) {
        if (client->shared_user().get() == &user) client->kill();
      }
    }
  }
}

}  // namespace seawall::backend
