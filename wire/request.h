#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wire/commands/command.h"

namespace seawall::wire {

/// A parsed request. Its views point into the connection's input and last only for the call that
/// it is passed to.
struct Request {
  const Command* command = nullptr;
  Args args;
  /// The request as RESP, ready to forward; empty in one that was built by `Request::of`.
  std::string_view raw;
  /// `hash_key(args[1])` if the service worked that out while preparing the batch, or else 0.
  uint64_t key_hash = 0;
  /// The service's note from one step of prefetching to the next.
  bool wants_prefetch = false;

  static Request of(Args args) { return {.command = &find_command(args), .args = args}; }
};

/// A request that has its own copy of its words, to run later.
class OwnedRequest {
 public:
  explicit OwnedRequest(Args args);
  OwnedRequest(OwnedRequest&&) = default;
  OwnedRequest& operator=(OwnedRequest&&) = default;

  const Command& command() const { return *command_; }
  Args args() const { return args_; }
  Request request() const { return {.command = command_, .args = args_}; }
  size_t memory_usage() const { return bytes_.size() + args_.size() * sizeof(std::string_view); }

 private:
  const Command* command_;
  std::vector<char> bytes_;
  std::vector<std::string_view> args_;
};

/// Redis's error for a command or subcommand that does not exist.
std::string unknown_command_error(const Request& request);
std::string arity_error(const Command& command);
/// The error for a command that a RESP2 client may not send while subscribed; else empty.
std::string subscriber_objection(const Command& command);
/// The request's words with its passwords hidden, for logs and monitors.
std::vector<std::string_view> without_secrets(const Request& request);

}  // namespace seawall::wire
