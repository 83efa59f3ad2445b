#include "proxy/guard/shadow.h"

namespace seawall::proxy {

bool Shadow::on_miss(KeyDigest key) {
  Lease& lease = leases_[key % places];
  const std::lock_guard lock(locks_[key]);
  const Time now = clock_.now();
  if (lease.key == key) {
    if (now <= lease.granted + config_.max_wait) {
      ++lease.waiters;
      return false;
    }
    // The application looked, and stored nothing.
    if (config_.load && now <= lease.granted + config_.load->absent_ttl) return true;
  }
  lease.key = key;
  lease.granted = now;
  lease.waiters = 0;
  return false;
}

void Shadow::on_store(KeyDigest key) {
  Lease& lease = leases_[key % places];
  if (lease.key != key) return;
  const std::lock_guard lock(locks_[key]);
  if (lease.key != key) return;
  lease.key = 0;
  if (clock_.now() <= lease.granted + config_.max_wait) coalesced_ += lease.waiters;
}

}  // namespace seawall::proxy
