#pragma once

#include "proxy/guard/eraser.h"
#include "proxy/guard/nil_ledger.h"
#include "proxy/guard/shared_leases.h"

namespace seawall::proxy {

/// Keeps one rule's slow fills from outliving the deletes that overtook them.
///
/// A store carries no token, so nils and stores are counted by key. Once a delete has met an
/// unmatched nil, each store is capped until the counts agree: it gets `doubtful_ttl`, and is
/// deleted after that time, in case its writer goes on to set a TTL of its own. Thread-safe, and
/// may be called under the backend's locks.
class StaleFills {
 public:
  /// `shared` is null unless the counts are kept in the backend.
  StaleFills(const RuleConfig& config, NilLedger& ledger, Eraser& eraser, SharedLeases* shared,
             Cache& cache, Executor& home)
      : config_(config),
        ledger_(ledger),
        eraser_(eraser),
        shared_(shared),
        cache_(cache),
        home_(home) {}

  void on_nil(KeyDigest key, bool of_hash);
  void expect_fills(Time now, Duration time);
  /// False once every nil is forgotten.
  bool expects_fills() const { return expects_fills_; }
  /// Says whether the value is known to be capped. `in_same_batch` says that the writer has just
  /// stored this key.
  bool on_store(std::string_view key, bool in_same_batch, Batch& writer);
  /// As `on_store`, for a value that stays in the gateway: capping it is left to the caller.
  bool on_kept_store(std::string_view key) {
    return ledger_.add_store({config_.db, hash_key(key)}, home_, false) ==
           NilLedger::Match::doubtful;
  }
  /// A value that is not capped has replaced one that may have been.
  void on_good_store(KeyDigest key);
  void on_delete(std::string_view key, Batch& writer);
  /// The gateway has loaded `key` under a shared lease. On an event loop.
  void on_shared_load(const std::string& key) { match_in_backend(key, NilLedger::Match::none); }
  void cap(std::string_view key, Batch& writer);

  uint64_t capped() const { return capped_; }

 private:
  void match_in_backend(const std::string& key, NilLedger::Match here);
  void count_down(std::string_view key);
  void watch_for_quiet();

  std::atomic<bool> expects_fills_ = false;
  const RuleConfig& config_;
  NilLedger& ledger_;
  Eraser& eraser_;
  SharedLeases* shared_;
  Cache& cache_;
  Executor& home_;
  std::atomic<Time> quiet_from_{};
  /// A hash is filled in several writes, none of which replaces the earlier ones.
  std::atomic<bool> fills_hashes_ = false;
  std::atomic<uint64_t> capped_ = 0;
};

}  // namespace seawall::proxy
