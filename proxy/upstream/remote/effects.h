#pragma once

#include "proxy/upstream/remote/shared.h"

namespace seawall::proxy::remote {

class Pipeline;

/// Works out from a write's command and reply what it does to its keys, and tells the guard and the
/// WriteMarks. Each `begin` is followed by one `end`, before the writer is answered.
class Effects {
 public:
  /// `own` makes the gateway's own calls.
  Effects(Shared& shared, Pipeline& own) : shared_(shared), own_(own) {}

  bool wanted() const { return shared_.marks || shared_.observer; }
  /// Without a `client` the write is the gateway's own, of which the guard is not told.
  void begin(Client* client, uint32_t db, const Request& request) const;
  /// An empty `reply` means that the write has not run. `marked` says that there were marks at
  /// `begin`.
  void end(Client* client, uint32_t db, const Request& request, std::string_view reply,
           bool marked) const;

 private:
  void report(Client& client, uint32_t db, const Request& request, std::string_view reply) const;
  void ask_what_became_of(Client& client, uint32_t db, std::string_view key) const;

  Shared& shared_;
  Pipeline& own_;
};

/// The error for a write whose reply was lost.
inline constexpr std::string_view uncertain_reply =
    "-ERR backend lost: the command may or may not have been applied\r\n";

}  // namespace seawall::proxy::remote
