#pragma once

#include "proxy/config/config.h"
#include "proxy/guard/cache.h"
#include "proxy/upstream/health.h"
#include "wire/session/service.h"

namespace seawall::proxy {

/// What an Upstream tells the gateway, always on an event loop.
class UpstreamObserver {
 public:
  /// The reply to a read that was passed to `Upstream::read`, on the client's loop.
  virtual void review(wire::Client& client, const Read& read, std::span<const Found> found,
                      ReplySlot& slot) = 0;
  /// A client has changed a key, by any command, and has not been answered yet. The upstream may
  /// hold locks, so these two must not call it.
  virtual void changed(wire::Client& client, int db, std::string_view key, Change change) = 0;
  /// Without `db`, every database.
  virtual void flushed(std::optional<int> db) = 0;

  /// The next three come only from an upstream that answers later. A write is about to be sent, and
  /// may take effect at any time before `changed` says so.
  virtual void changing(int db, std::string_view key, Change change) = 0;
  /// Whether it is worth a call to find out what a write has made of this key.
  virtual bool heeds(int db, std::string_view key) const = 0;
  /// The client had already sent `write` when the read before it was held.
  virtual void sent_behind(wire::Client& client, int db, const wire::Request& write) = 0;

 protected:
  ~UpstreamObserver() = default;
};

/// The backend behind the gateway. As a Service it runs clients' requests exactly as Redis would,
/// and as a Cache it takes the guard's own calls. It may answer either at once or later.
class Upstream : public wire::Service, public Cache {
 public:
  /// Both are called before the server starts, or while its loops are paused. Without an observer,
  /// `read` is not called and changes cost nothing.
  virtual void observe(UpstreamObserver& observer) = 0;
  virtual void follow_rules(const std::vector<RuleConfig>& /*rules*/) {}
  /// From any thread.
  virtual BackendHealth health() const = 0;
  /// From outside the loops; it may stop the server. False if data would be lost by ending now.
  virtual bool shut_down() { return true; }
  /// As `execute`, for a read under a rule. The observer reviews a reply that holds a miss, or with
  /// `review_hits` any reply but an error; all others go straight to the client.
  virtual wire::Progress read(wire::Client& client, const wire::Request& request, ReadKind kind,
                              bool review_hits) = 0;
};

}  // namespace seawall::proxy
