#pragma once

#include <array>
#include <map>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "wire/hash.h"

namespace seawall::wire {
class Client;
class User;
}  // namespace seawall::wire

namespace seawall::backend {

struct Subscriptions;

/// What a client can subscribe to.
enum class Topic : uint8_t { channel, pattern, shard_channel };

/// On the client's thread.
Subscriptions& subscriptions_of(wire::Client& client, Topic topic);

/// Who is subscribed to what. Any thread may publish; a client's own thread changes its
/// subscriptions.
class PubSub {
 public:
  void subscribe(wire::Client& client, Topic topic, std::string_view name);
  void unsubscribe(wire::Client& client, Topic topic, std::string_view name);
  void unsubscribe_all(wire::Client& client);

  /// Returns how many messages were sent. A channel's also go to the patterns that match it.
  size_t publish(Topic topic, std::string_view channel, std::string_view message);

  /// Those that have a subscriber.
  std::vector<std::string> names(Topic topic) const;
  size_t count(Topic topic) const;
  size_t subscribers(Topic topic, std::string_view name) const;

  /// Closes the user's clients that hold a subscription which it is no longer allowed.
  void enforce(const wire::User& user) const;

 private:
  using Clients = std::unordered_set<wire::Client*>;
  using Map = std::unordered_map<std::string, Clients, KeyHash, std::equal_to<>>;

  void remove(wire::Client& client, Topic topic, std::string_view name);
  Map& map_of(Topic topic) { return topics_[static_cast<size_t>(topic)]; }
  const Map& map_of(Topic topic) const { return topics_[static_cast<size_t>(topic)]; }

  mutable std::shared_mutex mutex_;
  std::array<Map, 3> topics_;
  /// By their plain starts, so that a message is tried only against those that may match.
  std::map<std::string, std::unordered_set<const Map::value_type*>, std::less<>> patterns_;
};

}  // namespace seawall::backend
