#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "wire/acl/denial_log.h"
#include "wire/acl/permissions.h"

namespace seawall::wire {

/// A name and its permissions, which are replaced whole while clients use them.
class User {
 public:
  User(std::string name, Permissions permissions);

  const std::string& name() const { return name_; }
  /// Whether no request of its needs checking.
  bool is_unrestricted() const { return unrestricted_.load(std::memory_order_relaxed); }
  /// Whether it is on and has no password.
  bool is_open() const;
  std::shared_ptr<const Permissions> permissions() const;
  /// Changes with the permissions, so that a client can keep its own copy of the pointer.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  void replace(Permissions permissions);

 private:
  std::atomic<bool> unrestricted_ = false;
  std::atomic<uint64_t> version_ = 0;
  const std::string name_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Permissions> permissions_;
};

/// A server's users. Any thread may use it.
class Users {
 public:
  Users();

  const std::shared_ptr<User>& default_user() const { return default_; }
  std::shared_ptr<User> find(std::string_view name) const;
  /// By name.
  std::vector<std::shared_ptr<User>> all() const;

  /// Makes or changes a user, all or nothing. Errors have no RESP code.
  Status set(std::string_view name, Args rules);
  bool remove(std::string_view name);
  /// Makes this the default user's one password; if empty, it needs none.
  void require_password(std::string_view password);

  /// Replaces all users with those of `file`, or changes nothing if it has a mistake.
  Status load();
  Status save() const;

  DenialLog& denials() { return denials_; }

  /// Set before the server starts. In Redis's format; empty if there is none.
  std::string file;
  Relaxed<bool> new_users_have_all_channels = false;
  /// Called after a user has changed, so that subscriptions it no longer allows can be ended.
  std::function<void(const User&)> on_change;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<User> default_;
  std::map<std::string, std::shared_ptr<User>, std::less<>> users_;
  DenialLog denials_;
};

}  // namespace seawall::wire
