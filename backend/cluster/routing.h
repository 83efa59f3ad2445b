#pragma once

#include <optional>
#include <string>

#include "backend/cluster/view.h"
#include "backend/commands/context.h"

/// Whether this cluster node serves a request's keys, and where the client should go otherwise.
namespace seawall::backend::cluster {

struct Verdict {
  enum class Kind : uint8_t {
    serve,
    /// Not until it is clear that this node is still the primary.
    hold,
    cross_slot,
    /// Some of the keys have moved and some have not.
    try_again,
    ask,
    moved,
    down,
    down_for_writes,
    unserved,
  };

  bool refuses() const { return kind > Kind::hold; }
  /// If it refuses.
  std::string error(const Context& ctx, const wire::Client& client) const;

  Kind kind = Kind::serve;
  /// Empty if there is no key.
  std::optional<Slot> slot;
  const Node* node = nullptr;
};

/// For a request with these flags, or for the transaction that it executes. Only with the keys
/// `locked` can they not move between a verdict to serve and the run.
Verdict route(Context& ctx, const wire::Request& request, uint32_t flags, bool locked);
/// Call when a request is about to run or is refused, since ASKING lasts for one.
void spend_asking(wire::Client& client, const wire::Command& command);

/// For a command that a script calls. `slot` is that of the script's keys so far, or null if it may
/// use several.
Status check_script_call(Context& ctx, const wire::Request& request, std::optional<Slot>* slot);
/// Alone: the error that must end a blocked client's wait; empty if it may go on.
std::string objection_to_waiting(Context& ctx, const wire::Client& client,
                                 const wire::Request& request);

/// What cluster-preferred-endpoint-type has clients connect to.
std::string_view endpoint_of(const Node& node, const Config& config);

}  // namespace seawall::backend::cluster
