#pragma once

#include "proxy/upstream/remote/pipeline.h"
#include "wire/net/peer.h"

namespace seawall::proxy::remote {

/// One client's CLIENT TRACKING. A node tracks connections, so all of the client's calls go over
/// links of its own, one a primary. If one is lost, so is what the node knew: the client is then
/// told to forget everything.
class Tracker {
 public:
  explicit Tracker(Pipeline& pipeline);
  /// No call may be under way.
  ~Tracker();

  /// Applies a CLIENT TRACKING ON that a node has accepted, given without its REDIRECT. `redirect`
  /// is the id of one of the gateway's clients, or 0.
  void apply(Words command, uint64_t redirect);
  const std::vector<Words>& commands() const { return commands_; }
  /// Whether the last command had this lower-case option.
  bool has_option(std::string_view option) const;
  /// The reply to CLIENT TRACKINGINFO. `caching` has the client's traits for its next call.
  void describe(wire::Reply& out, uint32_t caching) const;
  void tick();

 private:
  struct Line {
    Link* link = nullptr;
    /// A RESP2 link takes no pushes, so with REDIRECT the node sends them here.
    std::unique_ptr<wire::Peer> listener;
    bool listener_asked = false;
    std::string listener_id;
  };

  Link* link_to(Station& station);
  void listen(Line& line, const NodePtr& node);
  void release(Line& line);
  /// `keys` is an array of them, or null for all.
  void invalidate(const wire::Value& keys);

  Pipeline& pipeline_;
  Lane& lane_;
  Client& client_;
  std::vector<Words> commands_;
  uint64_t redirect_ = 0;
  bool redirect_broken_ = false;
  std::map<NodePtr, Line> lines_;
};

}  // namespace seawall::proxy::remote
