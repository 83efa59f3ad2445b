#pragma once

#include "backend/config/config.h"
#include "backend/messaging/pubsub.h"
#include "backend/sentinel/directives.h"
#include "backend/sentinel/resolver.h"
#include "backend/sentinel/script_queue.h"
#include "backend/sentinel/sentinel.h"

namespace seawall::wire {
class Server;
}

namespace seawall::backend::sentinel {

/// A Sentinel in the real world: on the server's one loop, with its file, subscribers and scripts.
class Station final : private World {
 public:
  Station(wire::Server& its_server, Config its_config);

  /// Call once the server listens, and before it starts. Fails unless the file can be rewritten.
  Status load(std::vector<GivenDirective> directives);

  wire::Server& server;
  const Config config;
  const wire::Clock::time_point started = wire::Clock::now();
  Sentinel sentinel{*this};
  PubSub pubsub;
  ScriptQueue scripts;
  /// ACL commands have changed the users, so the file's `user` lines are rewritten too.
  bool users_changed = false;
  /// SENTINEL SIMULATE-FAILURE.
  bool crash_after_election = false;
  bool crash_after_promotion = false;

 private:
  Millis now() override;
  void wake_at(Millis time) override;
  Millis random_below(Millis bound) override;
  std::unique_ptr<Link> connect(const Address& address) override;
  std::optional<std::string> resolve(const std::string& name, bool wait) override {
    return resolver_.resolve(name, wait);
  }
  Status save(const std::vector<Words>& directives) override;
  void announce(std::string_view event, std::string_view text) override;
  void run_script(Words command) override { scripts.add(std::move(command)); }

  Status write_file(const std::vector<Words>& directives);

  wire::Timer alarm_;
  Resolver resolver_;
  /// The file as it was last read, to write it again if it is deleted.
  std::vector<std::string> lines_;
  bool loaded_ = false;
  bool last_save_failed_ = false;
};

}  // namespace seawall::backend::sentinel
