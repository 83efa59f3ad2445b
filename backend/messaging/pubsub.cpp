#include "backend/messaging/pubsub.h"

#include "backend/engine/session.h"
#include "wire/acl/users.h"
#include "wire/glob.h"

namespace seawall::backend {
namespace {

constexpr std::array all_topics{Topic::channel, Topic::pattern, Topic::shard_channel};

auto& subscriptions_of(wire::Client& client, Topic topic) {
  return Session::of(client).subscriptions[static_cast<size_t>(topic)];
}

void count_subscriptions(wire::Client& client) {
  client.activity.channels = subscriptions_of(client, Topic::channel).size();
  client.activity.patterns = subscriptions_of(client, Topic::pattern).size();
  client.activity.shard_channels = subscriptions_of(client, Topic::shard_channel).size();
}

/// The message is written once: the two protocols differ only in its first byte.
size_t send(const std::unordered_set<wire::Client*>& clients,
            std::initializer_list<std::string_view> words) {
  constexpr size_t kept_bytes = 64 * 1024;
  thread_local wire::Buffer message;
  message.clear();
  wire::Reply(message, wire::Protocol::resp2).bulks(words);
  for (wire::Client* client : clients) {
    message.data()[0] = client->protocol == wire::Protocol::resp3 ? '>' : '*';
    client->push(message.view());
  }
  if (message.capacity() > kept_bytes) message = wire::Buffer();
  return clients.size();
}

}  // namespace

void PubSub::subscribe(wire::Client& client, Topic topic, std::string_view name) {
  if (!subscriptions_of(client, topic).emplace(name).second) return;
  count_subscriptions(client);
  const std::lock_guard lock(mutex_);
  map_of(topic)[std::string(name)].insert(&client);
}

void PubSub::unsubscribe(wire::Client& client, Topic topic, std::string_view name) {
  auto& own = subscriptions_of(client, topic);
  const auto subscription = own.find(name);
  if (subscription == own.end()) return;
  {
    const std::lock_guard lock(mutex_);
    const auto found = map_of(topic).find(name);
    found->second.erase(&client);
    if (found->second.empty()) map_of(topic).erase(found);
  }
  own.erase(subscription);
  count_subscriptions(client);
}

void PubSub::unsubscribe_all(wire::Client& client) {
  for (const Topic topic : all_topics) {
    const auto& own = subscriptions_of(client, topic);
    while (!own.empty()) unsubscribe(client, topic, *own.begin());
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
  for (const auto& [pattern, clients] : map_of(Topic::pattern)) {
    if (!wire::glob_matches(pattern, channel)) continue;
    sent += send(clients, {"pmessage", pattern, channel, message});
  }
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
