#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "wire/result.h"

struct ssl_ctx_st;

namespace seawall::wire {

struct TlsOptions {
  /// In the order of the names that tls-auth-clients takes. `optional` lets a client show none.
  enum class Verify : uint8_t { no, yes, optional };

  /// PEM files. A client may go without; an empty `key` means that it is in `cert`.
  std::string cert;
  std::string key;
  std::string key_password;
  /// Who vouches for the other side. Without either, a client trusts the system's authorities.
  std::string ca_file;
  std::string ca_folder;
  Verify verify = Verify::yes;
  /// Whether a server's certificate must name `server_name`, or else the host that was dialled.
  bool verify_name = true;
  std::string server_name;

  /// As in "TLSv1.2 TLSv1.3", which is the default.
  std::string protocols;
  std::string ciphers;
  std::string ciphersuites;
  std::string dh_params_file;
  bool prefer_server_ciphers = false;
  bool session_caching = true;
  int64_t session_cache_size = 20'480;
  int64_t session_seconds = 300;
};

/// The certificates and rules for one side of TLS connections. Any thread may use it.
class Tls {
 public:
  struct Context {
    std::shared_ptr<ssl_ctx_st> handle;
    bool is_server = false;
    bool verify_name = false;
    std::string server_name;
  };

  /// These read the files. An error names the file and the cause.
  static Result<std::shared_ptr<Tls>> for_server(const TlsOptions& options);
  static Result<std::shared_ptr<Tls>> for_client(const TlsOptions& options);

  /// Later connections use `newer`'s certificates; those that are open go on with the old ones.
  void adopt(const Tls& newer) {
    Context context = newer.context();
    const std::lock_guard lock(mutex_);
    context_ = std::move(context);
  }
  /// Has no handle until it has adopted one, and then no handshake succeeds.
  Context context() const {
    const std::lock_guard lock(mutex_);
    return context_;
  }

 private:
  static Result<std::shared_ptr<Tls>> load(const TlsOptions& options, bool is_server);

  mutable std::mutex mutex_;
  Context context_;
};

}  // namespace seawall::wire
