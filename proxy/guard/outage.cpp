#include "proxy/guard/outage.h"

namespace seawall::proxy {

void Outage::on_nil(KeyDigest key) {
  const std::lock_guard lock(mutex_);
  nils_.add(key, home_.now());
  prolong();
}

bool Outage::take_nil(KeyDigest key) {
  if (!on_) return false;
  const std::lock_guard lock(mutex_);
  const bool given = nils_.contains(key, home_.now());
  nils_.remove(key);
  return given;
}

void Outage::keep(std::string_view key, SharedRow row, Duration ttl) {
  const std::lock_guard lock(mutex_);
  const Time now = home_.now();
  values_.keep(key, std::move(row), now, now + ttl);
  prolong();
}

SharedRow Outage::find(std::string_view key) {
  if (!on_) return nullptr;
  const std::lock_guard lock(mutex_);
  return values_.find(key, home_.now());
}

void Outage::drop(KeyDigest key) {
  if (!on_) return;
  const std::lock_guard lock(mutex_);
  values_.drop(key);
}

void Outage::clear() {
  const std::lock_guard lock(mutex_);
  values_.clear();
}

void Outage::prolong() {
  end_ = home_.now() + ends_after_;
  if (!on_.exchange(true)) tidy_later();
}

void Outage::tidy_later() {
  home_.post_at(home_.now() + kept_for, [this] {
    const std::lock_guard lock(mutex_);
    values_.expire(home_.now());
    if (home_.now() < end_) return tidy_later();
    nils_.clear();
    on_ = false;
  });
}

}  // namespace seawall::proxy
