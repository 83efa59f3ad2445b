#pragma once

#include <string>
#include <vector>

#include "loadtest/harness/temp_folder.h"

namespace seawall::loadtest {

/// A certificate authority in a temporary folder, made with the openssl program.
class Authority {
 public:
  struct Identity {
    std::string cert;
    std::string key;
  };

  Authority();

  /// The path of its own certificate.
  std::string file() const { return folder_.path() / "ca.crt"; }
  /// A new certificate for clients and servers. With a `password`, its key is encrypted.
  Identity issue(const std::string& names = "DNS:localhost,IP:127.0.0.1",
                 const std::string& password = "");
  /// What makes redis-server or seawall-node show a new certificate and trust this authority.
  std::vector<std::string> directives();

 private:
  Identity make(const std::string& name, const std::vector<std::string>& arguments) const;

  TempFolder folder_;
  int issued_ = 0;
};

}  // namespace seawall::loadtest
