#pragma once

#include <future>

#include "backend/commands/context.h"
#include "backend/persistence/disk.h"
#include "backend/persistence/log_reader.h"
#include "backend/persistence/rdb_file.h"
#include "backend/replication/handshake.h"
#include "wire/net/outbound.h"
#include "wire/session/client.h"

namespace seawall::backend {

/// One connection of a replica to its primary, and the client as which the primary's commands run.
/// It lives on the first loop; `kill` ends it from any thread.
///
/// A snapshot goes to a draft file and is then loaded into a keyspace of its own, both on a helper
/// thread. That keyspace takes the place of the store's in one step.
class PrimaryLink final : public wire::Client, private wire::Outbound::Listener {
 public:
  enum class State : uint8_t { connecting, syncing, loading, following };

  /// Alone.
  static std::shared_ptr<PrimaryLink> open(Context& ctx, Handshake::Offer offer);
  PrimaryLink(Context& ctx, Handshake::Offer offer);

  /// Changes alone, and may outlast the connection.
  State state() const { return state_; }

 private:
  void on_reply(std::string_view /*reply*/) override {}
  size_t on_bytes(std::string_view bytes) override;
  void on_broken(std::string_view reason) override { close(reason); }
  void close(std::string_view reason) override;

  void connect();
  void every_second();
  void send(const Handshake::Words& words);
  void acknowledge();
  void act_on(const Handshake::Step& step);
  void write_received(bool last);
  void load(Context& ctx);
  void install(Context& ctx, const Status& loading);
  void follow(Context& ctx);
  void apply(Context& ctx);

  /// Each holds the primary's input back until it is over.
  void alone(std::function<void(Context&)> task);
  void in_background(std::function<Status()> work, std::function<void(const Status&)> then);

  Engine& engine_;
  /// A copy, for the helper thread.
  const Config config_;
  Handshake handshake_;
  bool handshake_over_ = false;
  Relaxed<State> state_ = State::connecting;
  std::shared_ptr<wire::Outbound> outbound_;
  wire::Timer timer_{loop()};
  int holds_ = 0;
  /// Part of a snapshot, and later of the change log.
  wire::Buffer received_;
  LogReader reader_;
  std::unique_ptr<Draft> draft_;
  std::unique_ptr<Keyspace> incoming_;
  rdb::Extras extras_;
  std::future<void> helper_;
};

}  // namespace seawall::backend
