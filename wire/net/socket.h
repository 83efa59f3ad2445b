#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "wire/net/event_loop.h"

namespace seawall::wire {

/// A connected TCP or Unix socket on one loop. At most one read and one wait are under way.
class Socket {
 public:
  enum class Read : uint8_t { data, end, interrupted, failed };

  /// Kept alive while a read or a wait is under way.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_read(Read result, size_t bytes) = 0;
    /// Also called after `interrupt` and on a failure, which the next `write` then reports.
    virtual void on_writable() = 0;
  };

  /// Takes over `descriptor`.
  Socket(EventLoop& loop, int descriptor);
  ~Socket();

  void read(std::span<char> into, std::shared_ptr<Observer> observer);
  /// How many bytes the kernel took, which may be none; empty if the peer is gone.
  std::optional<size_t> write(std::string_view bytes);
  static constexpr size_t max_pieces = 64;
  std::optional<size_t> write(std::span<const std::string_view> pieces);
  void await_writable(std::shared_ptr<Observer> observer);
  /// Ends the read and the wait that are under way.
  void interrupt();
  void close();

  int descriptor() const { return descriptor_; }

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
  int descriptor_;
};

}  // namespace seawall::wire
