#pragma once

#include <memory>
#include <optional>

#include "backend/commands/context.h"
#include "backend/engine/info_page.h"
#include "backend/replication/history.h"
#include "backend/replication/replicas.h"

namespace seawall::backend {

class PrimaryLink;
class SnapshotSink;

/// FAILOVER: a primary holds its writes until a replica has them all, and then follows it.
struct Failover {
  /// Without a host, whichever replica is first.
  std::string host;
  int64_t port = 0;
  Deadline give_up = never;
  /// At `give_up`, go on instead.
  bool force = false;
  bool handing_over = false;
};

/// A server's role, its history, its replicas and its link to a primary. It changes alone, and may
/// be read within the gate, unless it says otherwise.
class Replication {
 public:
  History& history() { return history_; }
  Replicas& replicas() { return replicas_; }
  std::optional<Position> position() const { return history_.position(); }

  /// Keeps the link up, sends heartbeats and applies the limits.
  void tend(Context& ctx);
  /// At the start: the loaded data is that of `position`.
  void resume_at(Context& ctx, const Position& position);
  void become_replica(Context& ctx, std::string host, int64_t port);
  void become_primary(Context& ctx);

  // As a primary.
  /// Attaches the client as a replica at this point, and answers it if it can go on from there.
  void attach(Context& ctx, Feed::Traits traits, std::string_view id, int64_t offset, Reply& out);
  bool wants_snapshot();
  std::unique_ptr<SnapshotSink> begin_full_sync();
  bool replicas_have_everything();
  /// These three are for any thread within the gate.
  void append(wire::Client& writer, const Effects& effects);
  void ask_for_acks();
  void wake_feeds() { replicas_.wake_all(); }

  bool is_failing_over() const { return failover_.has_value(); }
  void begin_failover(Context& ctx, Failover failover);
  void abort_failover(Context& ctx, std::string_view why);

  // As a replica.
  bool is_loading() const;
  bool is_following() const;
  void continue_as(const std::string& id);
  void forget_history();

  /// The errors for a command with these flags, and for any write.
  Status check_readable(const Config& config, uint32_t flags) const;
  Status check_writable(const Config& config) const;

  void describe(Context& ctx, InfoPage& page);
  void describe_syncs(InfoPage& page) const;
  void write_role(Context& ctx, Reply& out);

 private:
  void tend_link(Context& ctx);
  void tend_replicas(Context& ctx);
  void tend_failover(Context& ctx);
  void end_failover(Context& ctx);
  void drop_link();
  void write_own_changes(Context& ctx, bool on);
  void send_to_all(std::string_view command);
  size_t good_replicas(const Config& config) const;
  void describe_link(Context& ctx, InfoPage& page) const;

  History history_;
  Replicas replicas_;
  bool writes_own_changes_ = false;
  std::atomic<uint64_t> acks_asked_at_ = 0;
  Deadline last_ping_ = 0;
  Deadline last_sign_of_life_ = 0;
  Deadline last_had_replicas_ = 0;
  uint64_t full_syncs_ = 0;
  uint64_t partial_syncs_ = 0;
  uint64_t refused_partial_syncs_ = 0;
  std::optional<Failover> failover_;

  std::shared_ptr<PrimaryLink> link_;
  Deadline next_attempt_ = 0;
  /// 0 if the link has never been up.
  Deadline last_followed_ = 0;
};

}  // namespace seawall::backend
