#pragma once

#include "proxy/guard/rule_index.h"
#include "proxy/upstream/remote/write_marks.h"
#include "proxy/upstream/upstream.h"
#include "wire/net/outbound.h"

/// The gateway before Redis, Valkey or seawall-node. docs/remote-design.md explains it.
namespace seawall::proxy::remote {

using wire::Args;
using wire::Client;
using wire::Progress;
using wire::Protocol;
using wire::Request;
using Views = std::vector<std::string_view>;

/// What the threads of a remote backend have in common.
struct Shared {
  Shared(const Config& whole, const std::shared_ptr<wire::Tls>& certificates);

  /// While the loops are paused.
  void follow_rules(const std::vector<RuleConfig>& next);
  wire::Destination destination(const Address& address, Protocol protocol, uint32_t db = 0) const {
    return {address.host, address.port, config.username, config.password, protocol, db, tls};
  }
  /// Null for a key under no rule, or under one that is not on.
  const RuleConfig* rule_for(uint32_t db, std::string_view key) const {
    const size_t position = index.find(static_cast<int>(db), key);
    return position == RuleIndex::none || !rules[position].is_on() ? nullptr : &rules[position];
  }

  const BackendConfig& config;
  std::vector<RuleConfig> rules;
  RuleIndex index{rules};
  const bool cluster;
  /// Null for plain connections.
  const std::shared_ptr<const wire::Tls> tls;
  bool uses_replicas = false;
  bool uses_near_cache = false;
  /// Null until either is used.
  std::unique_ptr<WriteMarks> marks;
  UpstreamObserver* observer = nullptr;
  /// Gives the lines of that section of INFO.
  std::function<std::string()> protection_info;

  /// Any thread sets these, to have the monitor look at the topology, or the commands, again.
  alignas(64) std::atomic<bool> topology_in_doubt = false;
  std::atomic<bool> commands_in_doubt = false;
  std::atomic<size_t> loans = 0;
  /// False once the backend is known to give a hash's fields no TTLs of their own.
  alignas(64) std::atomic<bool> fields_expire = true;
};

/// The right to one backend connection that clients do not share.
class Loan {
 public:
  static constexpr size_t most = 4096;
  static constexpr std::string_view exhausted =
      "all 4096 connections for single clients are in use";

  static bool available(const Shared& shared) { return shared.loans < most; }
  explicit Loan(Shared& shared) : shared_(shared) { ++shared_.loans; }
  Loan(const Loan&) = delete;
  ~Loan() { --shared_.loans; }

 private:
  Shared& shared_;
};

/// For a request that has certainly not been applied.
std::string unavailable_reply(std::string_view cause);
/// Takes one request from the front of `bytes`, which the gateway has encoded or checked.
void take_words(std::string_view& bytes, Views& words);
std::string integer_reply(int64_t value);

inline bool is_nil_reply(std::string_view reply) {
  return reply[0] == '_' || (reply[1] == '-' && (reply[0] == '$' || reply[0] == '*'));
}

}  // namespace seawall::proxy::remote
