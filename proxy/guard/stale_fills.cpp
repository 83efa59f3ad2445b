#include "proxy/guard/stale_fills.h"

namespace seawall::proxy {

using namespace std::chrono_literals;

void StaleFills::on_nil(KeyDigest key, bool of_hash) {
  const Time now = home_.now();
  ledger_.add_nil({config_.db, key}, now, config_.lease_ttl);
  // Each of these is written rarely, since every thread reads it.
  if (of_hash && !fills_hashes_) fills_hashes_ = true;
  expect_fills(now, config_.lease_ttl);
}

void StaleFills::expect_fills(Time now, Duration time) {
  if (quiet_from_.load() < now + time) quiet_from_ = now + time + 1s;
  if (!expects_fills_ && !expects_fills_.exchange(true)) watch_for_quiet();
}

void StaleFills::watch_for_quiet() {
  home_.post_at(quiet_from_, [this] {
    if (quiet_from_.load() > home_.now()) return watch_for_quiet();
    expects_fills_ = false;
    if (quiet_from_.load() > home_.now() && !expects_fills_.exchange(true)) watch_for_quiet();
  });
}

bool StaleFills::on_store(std::string_view key, bool in_same_batch, Batch& writer) {
  const bool continues = in_same_batch && fills_hashes_;
  const NilLedger::Match match = ledger_.add_store({config_.db, hash_key(key)}, home_, continues);
  if (shared_) {
    if (continues) return false;
    writer.at_end([this, owned = std::string(key), match] { match_in_backend(owned, match); });
    return false;
  }
  if (match == NilLedger::Match::doubtful) cap(key, writer);
  return match == NilLedger::Match::doubtful;
}

void StaleFills::on_good_store(KeyDigest key) {
  if (!fills_hashes_) eraser_.spare(key);
}

void StaleFills::match_in_backend(const std::string& key, NilLedger::Match here) {
  using Match = SharedLeases::Match;
  shared_->add_store(key, [this, key, here](Match match) {
    if (match == Match::doubtful) return count_down(key);
    // A nil whose record is gone has met a flush.
    const bool flushed = match == Match::no_record && here != NilLedger::Match::none;
    if (flushed || (match == Match::unknown && here == NilLedger::Match::doubtful)) {
      return cap(key, home_);
    }
    on_good_store(hash_key(key));
  });
}

void StaleFills::on_delete(std::string_view key, Batch& writer) {
  if (expects_fills_) ledger_.add_delete({config_.db, hash_key(key)});
  if (!shared_) return;
  writer.at_end([this, owned = std::string(key)] {
    shared_->add_delete(owned, [this, owned] { eraser_.erase(owned, Eraser::Reason::doubtful); });
  });
}

void StaleFills::cap(std::string_view key, Batch& writer) {
  count_down(key);
  writer.at_end([this, owned = std::string(key)] {
    Words shorten{"PEXPIRE", owned, std::to_string(doubtful_ttl.count()), "LT"};
    cache_.run(config_.db, {std::move(shorten)}, [](std::span<const wire::Value> /*replies*/) {});
  });
}

void StaleFills::count_down(std::string_view key) {
  ++capped_;
  eraser_.erase(key, Eraser::Reason::doubtful, doubtful_ttl);
}

}  // namespace seawall::proxy
