#pragma once

#include <map>
#include <random>

#include "loadtest/harness/client.h"

namespace seawall::loadtest {

/// Rows 1 to this exist in the soak's table. The body of each starts with its key in the cache.
inline constexpr size_t soak_rows = 2000;

struct Tally {
  size_t replies = 0;
  size_t dropped_connections = 0;
  /// Errors that a fault excuses, by their cause.
  std::map<std::string, size_t> errors;

  void operator+=(const Tally& other);
};

/// One client of the soak. Every value that it stores starts with its key, so a reply shows whose
/// it is. It throws at a reply that is not its request's, at an error that no fault excuses, and
/// when the gateway closes its connection or falls silent.
class Visitor {
 public:
  /// Those with an odd `number` speak RESP3.
  Visitor(uint16_t port, size_t number);

  /// Does one thing, picked at random.
  void act();
  /// Does each thing once, and says whether all went without an error.
  bool act_in_every_way();
  const Tally& tally() const { return tally_; }

 private:
  using Action = void (Visitor::*)();
  static const std::vector<Action>& actions();

  void pipeline();
  void read_many();
  void transact();
  void run_script();
  void block();
  void subscribe();
  void read_aside();
  void read_through();
  void walk_out();

  Client connect() const;
  size_t pick(size_t count) { return random_() % count; }
  std::string any_key();
  std::string value_for(const std::string& key);
  /// Counts the reply, and throws unless it is `right` or an excused error. False for the latter.
  bool check(const Command& request, const Reply& reply, bool right);
  bool expect(Client& client, const Command& request, std::string_view wanted);

  uint16_t port_;
  size_t number_;
  std::mt19937_64 random_;
  Client client_;
  Client partner_;
  Tally tally_;
};

}  // namespace seawall::loadtest
