#pragma once

#include <span>
#include <string_view>

#include "wire/request.h"

namespace seawall::wire {

class Client;

enum class Progress : uint8_t {
  /// The reply is written, or its place is reserved with `Client::defer`.
  done,
  /// The request is taken, but the client's next ones wait for `Client::resume`.
  blocked,
  /// Nothing has happened. The same request is offered again after `Client::resume`.
  stalled,
};

/// What a program does with its clients' requests. Every call comes on the client's own thread.
class Service {
 public:
  virtual ~Service() = default;

  /// Whether COMMAND lists it.
  virtual bool serves(const Command& command) const = 0;

  /// A look ahead at requests that may run next, to hash their keys. Nothing is checked yet.
  virtual void prepare(Client& client, std::span<Request> requests) = 0;
  /// Further looks at the same requests, for `step` from 0 to below `prefetch_steps`, each once
  /// what the one before asked for has had time to arrive.
  virtual void prefetch(Client& /*client*/, std::span<Request> /*requests*/, int /*step*/) {}
  static constexpr int prefetch_steps = 3;
  /// The request has the right arity and the client may run it. It may be unknown to the table.
  virtual Progress execute(Client& client, const Request& request) = 0;
  /// Answers a request that may not run with `error`; a transaction under way must then fail.
  virtual void reject(Client& client, const Request& request, std::string_view error) = 0;
  /// The client has nothing more to run for now, and its replies are about to be sent.
  virtual void end_batch(Client& /*client*/) {}

  /// RESET: drops the client's transaction, watches, subscriptions and the like.
  virtual void reset(Client& client) = 0;
  /// The client is gone. Never called from within another call for the same client.
  virtual void closed(Client& client) = 0;
};

}  // namespace seawall::wire
