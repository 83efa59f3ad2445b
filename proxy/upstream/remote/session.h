#pragma once

#include "proxy/upstream/remote/subscriber.h"
#include "proxy/upstream/remote/tracker.h"
#include "proxy/upstream/remote/worker.h"

namespace seawall::proxy::remote {

/// One client, as a connection to Redis would know it. Its state stays in the gateway, and goes to
/// a node only over a link that is the client's alone for the time. It outlives its client's
/// connection until its last call is answered.
class Session {
 public:
  Session(Worker& worker, Client& client);

  Pipeline& pipeline() { return pipeline_; }
  /// Whether a command on one node's keys needs nothing but to be forwarded.
  bool is_plain() const {
    return !subscriber_ && !tracker_ && !pipeline_.client().activity.in_transaction();
  }
  /// Any request. Its command may be a row of the backend's Catalogue. `base` has the traits that
  /// do not follow from the command.
  Progress execute(const Request& request, Errand base);
  /// For a command that not even the Catalogue has.
  Progress execute_unknown(const Request& request);
  void reject(const Request& request, std::string_view error);
  void reset();
  void close();

  /// Says whether it needs more ticks.
  bool tick();
  bool has_ended() const { return closed_ && pipeline_.can_be_destroyed(); }
  /// The session of one of this thread's clients; null if that has none.
  static Session* of(Client& client) { return client.state<Handle>().session; }

  std::list<Session>::iterator place;

 private:
  struct Handle : wire::ClientState {
    static constexpr Layer layer = Layer::upstream;
    Session* session = nullptr;
  };

  struct Transaction {
    struct Queued {
      wire::OwnedRequest words;
      const wire::Command* command;
      Request request() const { return {.command = command, .args = words.args()}; }
    };
    std::vector<Queued> queued;
    size_t bytes = 0;
    /// Of its keys, the watched ones too.
    std::optional<uint16_t> slot;
    bool failed = false;
  };

  Errand errand(uint32_t traits = 0) const { return {client_.db, client_.protocol, {}, traits}; }
  Progress answer(std::string_view reply);
  Progress refuse(const Request& request, std::string_view error);
  /// Waits for every call, and then offers the request again.
  Progress stall() { return pipeline_.wait(Progress::stalled); }
  /// Waits for every call before the next request.
  Progress block() { return pipeline_.wait(Progress::blocked); }
  bool runs_locally(const wire::Command& command) const;
  void run_locally(const Request& request, wire::Reply& out);
  Progress route(const Request& request, Errand errand);
  Progress split(const Request& request, Errand errand);
  Progress ask_shards(const Request& request, Errand errand);
  /// If the shards are not known yet, what becomes of the request.
  std::optional<Progress> await_shards();
  Done presenter(const Request& request);
  Progress select(const Request& request);
  Progress subscribe(const Request& request);

  /// These are in session_blocking.cpp.
  Progress run_blocking(const Request& request, Errand errand);
  Progress unblock(const Request& request);

  /// These are in session_transactions.cpp.
  Progress multi();
  Progress queue(const Request& request);
  std::string objection_to_queuing(const Request& request);
  bool joins_slot(const Request& request);
  Progress watch(const Request& request);
  Progress exec();
  std::string conclude(const Transaction& transaction, const Errand& whole, std::string_view reply);
  void end_transaction();

  /// These are in session_tracking.cpp.
  Progress set_tracking(const Request& request);
  void start_tracking(Words command, uint64_t redirect, const Done& done);
  Status set_caching(std::string_view choice);
  void describe_tracking(wire::Reply& out) const;

  Pipeline pipeline_;
  Client& client_;
  Worker& worker_;
  Shared& shared_;
  Transaction transaction_;
  std::unique_ptr<Subscriber> subscriber_;
  std::unique_ptr<Tracker> tracker_;
  /// The trait that CLIENT CACHING has asked for.
  uint32_t caching_ = 0;
  bool awaited_shards_ = false;
  bool closed_ = false;
};

}  // namespace seawall::proxy::remote
