#pragma once

#include "backend/sentinel/commands.h"
#include "wire/session/service.h"

namespace seawall::backend::sentinel {

/// Answers a sentinel's clients, and the other sentinels among them.
class Service final : public wire::Service {
 public:
  explicit Service(Station& station);

  bool serves(const wire::Command& command) const override;
  void prepare(wire::Client& /*client*/, std::span<wire::Request> /*requests*/) override {}
  wire::Progress execute(wire::Client& client, const wire::Request& request) override;
  void reject(wire::Client& client, const wire::Request& request, std::string_view error) override;
  void reset(wire::Client& client) override { station_.pubsub.unsubscribe_all(client); }
  void closed(wire::Client& client) override { reset(client); }

 private:
  Status run(wire::Client& client, const wire::Request& request, Reply& out);

  Station& station_;
  /// By command id.
  std::vector<Handler> handlers_;
};

}  // namespace seawall::backend::sentinel
