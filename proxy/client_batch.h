#pragma once

#include "proxy/guard/executor.h"
#include "wire/session/client.h"

namespace seawall::proxy {

/// The pipeline that a client is sending, which may take several reads from its socket.
class ClientBatch final : public Batch {
 public:
  /// `loop` is the client's.
  ClientBatch(wire::Client& client, Executor& loop) : client_(client), loop_(loop) {}

  void at_end(Task task) override;

 private:
  wire::Client& client_;
  Executor& loop_;
};

}  // namespace seawall::proxy
