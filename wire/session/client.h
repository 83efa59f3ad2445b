#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "wire/commands/command.h"
#include "wire/net/event_loop.h"
#include "wire/net/listener.h"
#include "wire/relaxed.h"
#include "wire/reply.h"
#include "wire/session/reply_queue.h"

namespace seawall::wire {

class Permissions;
class Server;
class User;

/// What a layer above keeps for each client. A subclass names its `static constexpr Layer layer`.
class ClientState {
 public:
  enum class Layer : uint8_t { engine, guard, upstream };
  virtual ~ClientState() = default;
};

/// What the other side is to this server.
enum class Role : uint8_t { client, replica, primary };

/// What a client is doing, as CLIENT LIST shows it. Its service keeps this up to date.
struct Activity {
  Relaxed<const Command*> last_command;
  Relaxed<Clock::time_point> last_active;
  /// How many commands its MULTI has queued; -1 outside of one.
  Relaxed<int64_t> queued = -1;
  Relaxed<bool> watching;
  Relaxed<bool> blocked;
  Relaxed<bool> monitoring;
  Relaxed<bool> tracking;
  Relaxed<bool> never_evicted;
  /// READONLY, and ASKING, which lasts for one command or transaction.
  Relaxed<bool> reads_replicas;
  Relaxed<bool> asking;
  Relaxed<Role> role;
  /// The id that its invalidations go to: 0 for its own, and -1 without tracking.
  Relaxed<int64_t> redirect = -1;
  Relaxed<uint32_t> channels;
  Relaxed<uint32_t> patterns;
  Relaxed<uint32_t> shard_channels;
  Relaxed<size_t> input_bytes;
  Relaxed<size_t> output_bytes;

  bool in_transaction() const { return queued >= 0; }
  bool subscribed() const { return channels + patterns + shard_channels > 0; }
};

/// One client's session and its replies. By itself it has no socket, which suits a program's own
/// calls and tests; Connection adds one. Members belong to the thread of `loop()`, unless they say
/// otherwise, are const or are Relaxed. Hold a shared_ptr to it for as long as a reply is owed.
class Client : public std::enable_shared_from_this<Client> {
 public:
  enum class Replies : uint8_t { on, off, skip_next, skip };

  Client(Server& server, EventLoop& loop, Endpoints endpoints = {});
  virtual ~Client();

  Server& server() const { return server_; }
  EventLoop& loop() const { return loop_; }
  uint64_t id() const { return id_; }
  const Endpoints& endpoints() const { return endpoints_; }
  Clock::time_point created() const { return created_; }
  virtual int descriptor() const { return -1; }

  Relaxed<Protocol> protocol = Protocol::resp2;
  Relaxed<uint32_t> db;
  Replies replies = Replies::on;
  Activity activity;
  /// How many calls its service has made to another server for it, but for those that block; and
  /// how many of the first of them have been answered.
  uint64_t calls_made = 0;
  uint64_t calls_answered = 0;

  /// Any thread may read the name and the user.
  std::string name() const;
  void set_name(std::string_view name);
  std::shared_ptr<User> shared_user() const;
  User& user() const { return *user_; }
  /// The user's current permissions, without a lock unless they have changed.
  const Permissions& permissions();
  bool authenticated() const { return authenticated_; }
  void log_in(std::shared_ptr<User> user);
  /// Back to the default user, who may need no password.
  void log_out();

  template <class State>
  bool has_state() const {
    return states_[static_cast<size_t>(State::layer)] != nullptr;
  }
  template <class State>
  State& state() {
    auto& state = states_[static_cast<size_t>(State::layer)];
    if (!state) [[unlikely]]
      state = std::make_unique<State>();
    return static_cast<State&>(*state);
  }

  /// A writer for the running request's reply; not valid past the next `defer` or `complete`.
  Reply reply() {
    if (muted()) [[unlikely]]
      return {discarded(), protocol};
    return {output_.tail(), protocol};
  }
  /// Reserves the running request's place among the replies. Later requests still run.
  Ticket defer() { return output_.reserve(muted()); }
  /// Gives a deferred request its reply, once. Harmless if the client has left.
  void complete(Ticket ticket, std::string_view reply) {
    if (held_completions_) [[unlikely]]
      return void(held_completions_->emplace_back(ticket, reply));
    output_.complete(ticket, reply);
    output_grew();
  }
  /// For a request that polls the loop while it writes its reply: `complete` has no effect from
  /// the first call until that request, having made the second, has ended.
  void hold_completions() { held_completions_.emplace(); }
  void release_completions();
  ReplyQueue& output() { return output_; }

  /// From any thread: sends a message that answers no request, between two replies.
  void push(std::string_view message);
  /// Moves pushed messages to the output now, so that they come before the next reply.
  void take_pushes() {
    if (has_pushes_.load(std::memory_order_relaxed)) [[unlikely]]
      move_pushes();
  }

  /// Between batches: whether the last one was cut from a longer pipeline, whose rest is to come.
  virtual bool pipeline_continues() const { return false; }

  /// From any thread: keeps pushes back, for a reply that is on its way and must come first.
  void hold_pushes() { pushes_held_ = true; }
  void release_pushes();

  /// Sends nothing and starts no further batch, until each hold is released.
  void hold_output() { ++output_holds_; }
  void release_output() {
    if (--output_holds_ == 0) output_released();
  }
  /// Posts `task` once, when all output has next been sent.
  void when_drained(std::function<void()> task) { when_drained_ = std::move(task); }

  /// Goes on after `Progress::blocked` or `stalled`, later and never from within this call.
  virtual void resume() {}
  /// Runs no more requests, and closes once the replies so far are sent.
  virtual void close_after_replies() { closed_ = true; }
  /// From any thread: closes without sending more. A `reason` is logged.
  void kill(std::string reason = {});
  /// Any thread may ask.
  bool closed() const { return closed_.load(std::memory_order_relaxed); }

 protected:
  /// Output was added outside of a request.
  virtual void output_grew() {}
  virtual void output_released() {}
  virtual void deliver_pushes() { take_pushes(); }
  virtual void close(std::string_view /*reason*/) { closed_ = true; }

  ReplyQueue output_;
  std::atomic<bool> closed_ = false;
  uint32_t output_holds_ = 0;
  std::function<void()> when_drained_;

 private:
  bool muted() const { return replies == Replies::off || replies == Replies::skip; }
  Buffer& discarded();
  void move_pushes();

  bool authenticated_ = false;
  std::atomic<bool> has_pushes_ = false;
  std::atomic<bool> pushes_held_ = false;
  std::shared_ptr<User> user_;
  std::shared_ptr<const Permissions> permissions_;
  uint64_t permissions_version_ = 0;
  std::array<std::unique_ptr<ClientState>, 3> states_;
  Server& server_;
  EventLoop& loop_;
  const uint64_t id_;
  const Endpoints endpoints_;
  const Clock::time_point created_ = Clock::now();
  Buffer discarded_;
  std::optional<std::vector<std::pair<Ticket, std::string>>> held_completions_;

  /// Guards what other threads touch: these two, and changes of `user_`.
  mutable std::mutex mutex_;
  std::string name_;
  Buffer pushes_;
};

}  // namespace seawall::wire
