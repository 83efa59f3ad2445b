#pragma once

#include <array>
#include <string>

#include "backend/commands/context.h"
#include "wire/commands/table.h"
#include "wire/request.h"

namespace seawall::backend {

/// One thread's copies of the replies to the reads that it is asked most. Answering from a copy
/// writes no shared memory, so any number of cores can serve one hot key without its lock.
///
/// A copy stands while nothing in its key's stripe has changed, no command has run alone, and the
/// key has not expired. It also ends when the entry's time of last use is due to move.
class HotReplies {
 public:
  /// Whether the same words get the same reply for as long as their key does not change.
  static bool can_copy(const wire::Command& command) {
    using wire::command_id;
    return command.id == command_id("get") || command.id == command_id("hget") ||
           command.id == command_id("hmget") || command.id == command_id("hgetall");
  }

  /// Counts a read, and says whether its key is hot.
  bool notice(uint64_t hash) {
    Heat& heat = heats_[slot_of(hash)];
    if (heat.hash == hash) return heat.reads == hot || ++heat.reads == hot;
    heat = heat.reads > 0 ? Heat{heat.hash, heat.reads - 1} : Heat{hash, 0};
    return false;
  }
  bool is_hot(uint64_t hash) const {
    const Heat& heat = heats_[slot_of(hash)];
    return heat.hash == hash && heat.reads == hot;
  }

  /// Waits for a command that holds the key's stripe. Empty if there is then no good copy. `epoch`
  /// changes whenever a command runs alone.
  std::string_view find(const Context& ctx, const wire::Request& request, uint64_t epoch) const;
  /// Under the key's lock, for a request that has just got `reply`.
  void keep(Context& ctx, const wire::Request& request, uint64_t epoch, std::string_view reply);

 private:
  static constexpr size_t slots = 64;
  /// By this many reads a key must lead all others that share its slot.
  static constexpr uint32_t hot = 16;

  struct Heat {
    uint64_t hash = 0;
    uint32_t reads = 0;
  };

  /// All but the request's words that its reply depends on.
  struct Circumstances {
    uint64_t epoch = 0;
    uint64_t stripe_changes = 0;
    uint32_t recency = 0;
    uint32_t db = 0;
    wire::Protocol protocol = wire::Protocol::resp2;

    static Circumstances of(const Context& ctx, uint64_t epoch);
    bool operator==(const Circumstances&) const = default;
  };

  struct Copy {
    Circumstances circumstances;
    Deadline deadline = 0;
    std::string request;
    std::string reply;
  };

  static size_t slot_of(uint64_t hash) { return hash % slots; }

  std::array<Heat, slots> heats_;
  std::array<Copy, slots> copies_;
};

}  // namespace seawall::backend
