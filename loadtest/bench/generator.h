#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "loadtest/bench/requests.h"
#include "loadtest/harness/client.h"
#include "wire/result.h"

struct event_base;

namespace seawall::loadtest {

/// Closed-loop load on one thread: each connection writes a batch of requests, reads all their
/// replies, and starts over.
class Generator {
 public:
  struct Tally {
    size_t operations = 0;
    std::vector<double> batch_seconds;
  };

  explicit Generator(bool allows_nil);
  ~Generator();

  void add_sender(Client client, const Requests& requests);
  /// A connection whose input is only drained.
  void add_listener(Client client);

  /// Starts batches of `pipeline` requests for `duration`, and returns when all are answered.
  Result<Tally> run(size_t pipeline, std::chrono::duration<double> duration);

 private:
  class Connection;

  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::vector<std::unique_ptr<Connection>> connections_;
  bool allows_nil_;
  size_t pipeline_ = 0;
  Clock::time_point end_;
  size_t open_batches_ = 0;
  Tally tally_;
  Status status_;
};

}  // namespace seawall::loadtest
