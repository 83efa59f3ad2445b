#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <optional>

#include "tests/support/sanitizer.h"
#include "tests/support/servers.h"
#include "tests/system/backend_kinds.h"

namespace seawall::test {

using namespace std::chrono_literals;

/// A cache-aside application, which counts its loads.
class Application {
 public:
  explicit Application(std::chrono::milliseconds load_time, std::string ttl_ms = "600000")
      : load_time_(load_time), ttl_ms_(std::move(ttl_ms)) {}

  /// Gets `key`, or loads and stores it.
  Reply fetch(Client& client, const std::string& key);

  int loads() const { return loads_; }
  int peak_loads() const { return peak_; }

 private:
  std::chrono::milliseconds load_time_;
  std::string ttl_ms_;
  std::atomic<int> loads_ = 0;
  std::atomic<int> running_ = 0;
  std::atomic<int> peak_ = 0;
};

/// A real gateway on four threads, and a SQLite shop whose products 1 to N have the body "body N".
class GatewayTest : public testing::TestWithParam<BackendKind> {
 protected:
  /// Starts with one rule on "p:*" that has these further lines, and waits until it is ready.
  void start(const std::string& rule = "");
  /// Makes a slow first fill of `key`, so that later leases last, however loaded the machine is.
  static void lengthen_leases(const Server& server, const std::string& key = "p:slow");
  /// The configuration that `start` would use.
  std::string toml(const std::string& rule) const;
  /// Makes the shop, and gives the lines that tie a rule to it.
  std::string shop(int products);

  Client connect() const { return gateway->connect(); }
  /// Runs `reader(client, number)` on as many threads and connections, all starting together.
  void together(int readers, const std::function<void(Client&, int)>& reader) const;
  /// A field of INFO, or a counter of the first rule.
  int64_t figure(const std::string& name) const;
  [[nodiscard]] bool figure_reaches(const std::string& name, int64_t value) const;
  [[nodiscard]] bool logs(const std::string& text) const;

  TempFolder folder;
  /// Change these before `start`.
  std::string match = "p:*";
  std::string origin_url = "sqlite:" + (folder / "shop.db").string();
  std::string backend_timeout = "10s";
  std::optional<Database> database;
  std::unique_ptr<RemoteBackend> backend = start_backend(GetParam());
  std::unique_ptr<Server> gateway;
};

inline std::string key_of(int id) { return "p:" + std::to_string(id); }

}  // namespace seawall::test
