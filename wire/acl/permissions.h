#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/acl/selector.h"

namespace seawall::wire {

/// How a user logs in, and what it may do.
class Permissions {
 public:
  /// A new user's: off, and allowed nothing. `all_channels` is the acl-pubsub-default setting.
  explicit Permissions(bool all_channels);

  /// Applies rules as ACL SETUSER takes them. After an error, discard this object.
  Status apply(Args rules);

  bool enabled() const { return enabled_; }
  bool needs_password() const { return needs_password_; }
  bool accepts(std::string_view password) const;
  /// SHA-256, in hexadecimal.
  const std::vector<std::string>& password_hashes() const { return hashes_; }
  /// The root selector first.
  const std::vector<Selector>& selectors() const { return selectors_; }

  std::optional<Denial> check(const Request& request) const;
  bool allows_channel(std::string_view channel, bool is_pattern) const;
  /// Whether it may run this request and read any key besides, as SORT BY and GET need.
  bool reads_every_key(const Request& request) const;
  /// The rules that make it again.
  std::string describe() const;

 private:
  Status apply_rule(std::string_view rule);
  Status apply_password_rule(std::string_view rule);
  Status add_selector(std::string_view rules);

  bool all_channels_;
  bool enabled_ = false;
  bool needs_password_ = true;
  std::vector<std::string> hashes_;
  std::vector<Selector> selectors_;
};

}  // namespace seawall::wire
