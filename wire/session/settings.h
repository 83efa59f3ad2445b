#pragma once

#include <cstddef>
#include <cstdint>

#include "wire/relaxed.h"

namespace seawall::wire {

/// When a client that does not read is closed: at once past `hard` bytes of unsent output, and
/// after `soft_seconds` past `soft`. A limit of 0 is off.
struct OutputLimit {
  Relaxed<size_t> hard;
  Relaxed<size_t> soft;
  Relaxed<int64_t> soft_seconds;
};

/// The limits of the connection layer. They may change while it runs.
struct Settings {
  /// With this many bytes of replies waiting, a client's requests are read but not run.
  static constexpr size_t pause_output = size_t{32} << 20;
  /// With this many bytes of requests waiting to run, the client is closed.
  static constexpr size_t max_backlog = size_t{128} << 20;
  /// Takes the place of both for a client that has not logged in.
  static constexpr size_t max_before_login = size_t{1} << 20;
  /// With this many replies deferred, a client's requests wait.
  static constexpr size_t max_deferred = 16 * 1024;

  Relaxed<size_t> max_clients = 10'000;
  Relaxed<size_t> max_bulk = size_t{512} << 20;
  Relaxed<size_t> max_request = size_t{1} << 30;
  /// For the waiting input and output of all clients together; 0 is no limit.
  Relaxed<size_t> max_client_memory = 0;
  Relaxed<int64_t> idle_seconds = 0;
  Relaxed<int64_t> keepalive_seconds = 300;
  Relaxed<int64_t> tcp_backlog = 511;
  /// Refuses clients from other machines while the default user has no password.
  Relaxed<bool> protected_mode = true;
  /// For HELLO to tell.
  Relaxed<bool> is_replica;
  Relaxed<const char*> mode = "standalone";
  OutputLimit normal_output;
  OutputLimit subscriber_output{size_t{32} << 20, size_t{8} << 20, 60};

  /// The most that may wait for a client that is sent messages which it did not ask for.
  size_t push_ceiling() const {
    return subscriber_output.hard > 0 ? subscriber_output.hard.get() : size_t{1} << 30;
  }
};

}  // namespace seawall::wire
