#include "proxy/upstream/remote/call.h"

#include <algorithm>

#include "proxy/guard/replies.h"

namespace seawall::proxy::remote {
namespace {

namespace flag = wire::flag;

/// Cursors, access times and scripts are each node's own, and SORT_RO reads keys that it does not
/// name.
bool reads_same_on_replica(const wire::Command& command) {
  return command.has_keys() && !command.is(flag::exclusive) && !command.name.ends_with("scan") &&
         !command.name.starts_with("object|") && command.name != "touch";
}

}  // namespace

uint32_t traits_of(const wire::Command& command) {
  if (command.is(flag::readonly)) {
    return reads_same_on_replica(command) ? uint32_t{trait::may_use_replica} : 0;
  }
  if (command.is(flag::write) ||
      (command.categories & wire::category::scripting && command.is(flag::may_replicate))) {
    return trait::writes | trait::once | trait::changes;
  }
  const bool repeatable =
      command.id != wire::unknown_command_id &&
      (!command.is(flag::may_replicate | flag::admin) || command.name.ends_with("|get"));
  return repeatable ? trait::writes : trait::writes | trait::once;
}

bool has_only_nils(std::string_view reply) {
  for (wire::Element element; wire::take_element(reply, element) == wire::Parsed::complete;) {
    if (!element.is_aggregate() && element.kind != wire::Kind::null) return false;
  }
  return true;
}

bool is_outage(std::string_view reply) {
  return is_error_reply(reply) &&
         (reply.starts_with("-ERR backend ") || reply.starts_with("-CLUSTERDOWN") ||
          reply.starts_with("-LOADING") || reply.starts_with("-MASTERDOWN"));
}

void find_keys(const Read& read, std::string_view reply, bool key_exists, std::string& miss,
               std::vector<Found>& found) {
  if (is_outage(reply)) {
    miss = nil_reply(read);
    return found.assign(read.keys().size(), {miss, true, true});
  }
  if (is_error_reply(reply)) return found.assign(read.keys().size(), {reply});
  found.clear();
  if (read.kind != ReadKind::mget) {
    found.push_back({reply, !key_exists && has_only_nils(reply)});
    return;
  }
  reply.remove_prefix(reply.find('\n') + 1);
  for (size_t left = read.keys().size(); left > 0; --left) {
    const std::string_view value = wire::take_reply(reply);
    found.push_back({value, !value.empty() && is_nil_reply(value)});
  }
}

}  // namespace seawall::proxy::remote
