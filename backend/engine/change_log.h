#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <vector>

#include "backend/commands/context.h"
#include "backend/engine/effects.h"
#include "backend/persistence/append_file.h"
#include "wire/session/client.h"

namespace seawall::backend {

/// Takes the effect of every write, before the write unlocks its keys, to the append-only file and
/// to the replicas' backlog. With neither it is off, and costs a command one branch.
///
/// By default the effect of a command that changed something is its own words. One whose outcome
/// depends on the time or on chance gives others, through `Context::log_as` or in `rewording.cpp`.
/// The effects of a transaction or a script are gathered, and reach the readers as one.
class ChangeLog {
 public:
  /// While one exists, the effects on its thread are gathered.
  class Unit {
   public:
    explicit Unit(Context& ctx);
    Unit(const Unit&) = delete;
    ~Unit();

   private:
    Context& ctx_;
  };

  /// The bits are those of redis.set_repl.
  enum Readers : uint8_t { nobody = 0, the_file = 1, the_replicas = 2, everyone = 3 };

  explicit ChangeLog(Engine& engine);

  /// Alone.
  void feed_file(bool on);
  void feed_replicas(bool on);
  bool feeds_file() const { return feeds_file_; }
  AppendFile& file() { return file_; }

  /// Runs a handler and notes its effect.
  Outcome record(Context& ctx, Handler handler, const wire::Request& request, Reply& out);
  /// Notes an effect in the place of the running command's own words.
  void add(Context& ctx, Args words);
  /// Notes an effect that no command asked for, such as an expiry.
  void add_aside(Context& ctx, Args words);
  /// Who gets the effects of the next commands on this thread.
  void address(Context& ctx, Readers readers);
  /// Passes on what is gathered, though its Unit has not ended.
  void commit(Context& ctx);
  void discard(Context& ctx);
  /// On the client's thread: keeps its output back until the file has all that is logged so far.
  void hold_for_file(wire::Client& client);

 private:
  struct alignas(64) Lane {
    Effects effects;
    Readers gathered_for = everyone;
    Readers addressed = everyone;
    int units = 0;
    /// The running command has given its effect.
    bool described = false;
    /// The effects are more than messages, which the file need not have.
    bool changes_data = false;
    bool wake_posted = false;
    /// Clients whose output is held, with the position that each waits for, in rising order.
    std::deque<std::pair<std::shared_ptr<wire::Client>, uint64_t>> held;
    std::atomic<bool> wants_news = false;
  };

  void gather(Context& ctx, const wire::Request& effect, Readers readers, bool changes_data);
  void hold(Lane& lane, wire::Client& client, uint64_t position);
  void release(Lane& lane);
  void file_progressed();
  void wake_readers_soon(Lane& lane, wire::EventLoop& loop);

  Engine& engine_;
  bool feeds_file_ = false;
  bool feeds_replicas_ = false;
  std::vector<Lane> lanes_;
  /// Belongs to the file's thread.
  bool was_failing_ = false;
  AppendFile file_{[this] { file_progressed(); }};
};

/// Logs a command that has changed something, in words that mean the same at any later time.
/// Returns false, having done nothing, if its own words do.
bool reword(Context& ctx, const wire::Request& request);

}  // namespace seawall::backend
