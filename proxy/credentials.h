#pragma once

#include "proxy/config/config.h"
#include "wire/session/server.h"

namespace seawall::proxy {

/// The users and certificates of a configuration: read and checked, but not yet in force.
class Credentials {
 public:
  /// `all_channels` is the acl-pubsub-default setting. Errors show no password.
  static Result<Credentials> read(const Config& config, bool all_channels = false);

  /// Before the server starts, or while its loops are paused. Connections stay, and stay logged in,
  /// except those of a user who is gone. Without an ACL file, users made by ACL SETUSER stay too.
  void apply(wire::Server& server, const Config& config, const Config& previous) const;

 private:
  Status read_users(const Config& config, bool all_channels);
  Status read_certificates(const Config& config);
  void replace_users(wire::Server& server) const;

  std::unique_ptr<wire::Users> users_ = std::make_unique<wire::Users>();
  std::shared_ptr<wire::Tls> accepting_;
  std::shared_ptr<wire::Tls> dialing_;
};

}  // namespace seawall::proxy
