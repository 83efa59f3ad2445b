#include <algorithm>

#include "proxy/upstream/remote/discovery.h"

namespace seawall::proxy::remote {
namespace {

/// Stays with its primary for as long as that is one. Otherwise it moves to a configured node, or
/// to one of the primary's last replicas, that has become a primary.
class Standalone final : public Discovery {
 public:
  Standalone(const std::vector<Address>& nodes, Probes& probes)
      : nodes_(nodes), probes_(probes), primary_(nodes.front()) {}

  Layout layout() override {
    if (const Probe& current = probes_.at(primary_);
        current.is_silent() || (current.answers() && !current.is_primary())) {
      std::vector<Address> candidates = current.replicas();
      candidates.insert(candidates.end(), nodes_.begin(), nodes_.end());
      const auto successor =
          std::find_if(candidates.begin(), candidates.end(),
                       [this](const Address& node) { return probes_.at(node).is_primary(); });
      if (successor != candidates.end()) primary_ = *successor;
    }
    Layout layout = one_shard(primary_, probes_);
    layout.others = nodes_;
    return layout;
  }

 private:
  const std::vector<Address>& nodes_;
  Probes& probes_;
  Address primary_;
};

}  // namespace

std::unique_ptr<Discovery> discover_standalone(Shared& shared, Probes& probes) {
  return std::make_unique<Standalone>(shared.config.nodes, probes);
}

}  // namespace seawall::proxy::remote
