// Which replies, and which losses, make a call go out again.

#include <algorithm>

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/pipeline.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

using namespace std::chrono_literals;

constexpr auto between_tries = 10ms;
/// Past this many, nodes disagree, and the call waits between its tries.
constexpr uint32_t prompt_redirections = 4;

/// The node has run nothing, and the reason will pass. A script may return any error, so more than
/// the code is compared.
bool is_passing_refusal(std::string_view error) {
  constexpr std::string_view starts[] = {
      "-TRYAGAIN Multiple keys",    "-CLUSTERDOWN The cluster is down",
      "-CLUSTERDOWN Hash slot not", "-READONLY You can't write against",
      "-MASTERDOWN Link with",      "-UNBLOCKED force unblock from blocking"};
  return (error.starts_with("-LOADING ") && error.ends_with("the dataset in memory\r\n")) ||
         std::any_of(std::begin(starts), std::end(starts),
                     [&](std::string_view start) { return error.starts_with(start); });
}

bool finds_nothing(std::string_view reply) {
  for (wire::Element element; wire::take_element(reply, element) == wire::Parsed::complete;) {
    const bool counts = element.is_aggregate() || element.kind == wire::Kind::integer;
    if (element.kind == wire::Kind::null || (counts && element.number <= 0)) return true;
  }
  return false;
}

}  // namespace

bool Pipeline::retries(uint64_t number, std::string_view reply) {
  Call& call = calls_[number];
  if (call.is(trait::on_replica)) {
    call.traits &= ~trait::on_replica;
    // In a cluster the key may have just moved to another shard, which only the primary knows.
    const bool confirms = call.is(trait::guarded) || lane_.shared().cluster;
    if (is_error_reply(reply) || (confirms && finds_nothing(reply))) {
      park(call);
      return true;
    }
  } else if (is_error_reply(reply)) {
    const bool aborted =
        reply.starts_with("-EXECABORT") && call.more && !call.more->objection.empty();
    if (retries_after_error(call, std::string(aborted ? call.more->objection : reply))) return true;
  }
  if (parked_ > 0 && retries_behind_refused(number)) return true;
  // A read that nothing has followed gives the same when the client is ready for it.
  if (writes_end_ > number || calls_[number].job || !is_congested()) return false;
  park(calls_[number]);
  return true;
}

bool Pipeline::retries_after_error(Call& call, std::string_view error) {
  if (error.starts_with("-MOVED ") || error.starts_with("-ASK ")) return follow(call, error);
  return is_passing_refusal(error) && hold(call, std::string(error));
}

bool Pipeline::follow(Call& call, std::string_view redirection) {
  const Views fields = wire::split(redirection, " \r\n");
  const auto slot = fields.size() == 3 ? wire::parse_integer(fields[1]) : std::nullopt;
  if (!slot || *slot < 0 || *slot >= wire::slot_count) return false;
  Shared& shared = lane_.shared();
  if (!shared.cluster) {
    call.made = {};
    return hold(call, error_reply(R"(ERR the backend is a cluster: set backend.kind = "cluster")"));
  }

  const size_t colon = fields[2].rfind(':');
  Address address{
      std::string(fields[2].substr(0, colon)),
      static_cast<uint16_t>(wire::parse_integer(fields[2].substr(colon + 1)).value_or(0))};
  if (address.host.empty()) address.host = call.link->node()->address.host;
  // The login goes only to nodes that the cluster lists.
  Station* const station = lane_.station_at(address);
  if (!station || ++call.rest().redirections % prompt_redirections == 0) {
    return hold(call, unavailable_reply("the key's slot is being moved"));
  }
  shared.topology_in_doubt = true;
  if (shared.marks) shared.marks->touch_every_key();
  call.slot = *slot;
  call.rest().asked.reset();
  call.traits &= ~trait::redirected;
  if (redirection.starts_with("-ASK")) {
    call.rest().asked = address;
    call.traits |= trait::redirected;
  } else {
    lane_.move_slot(call.slot, *station);
  }
  epoch_ = 0;
  if (call.rest().blocks > Millis()) call.made = lane_.loop().now();
  park(call);
  return true;
}

bool Pipeline::hold(Call& call, std::string objection) {
  lane_.shared().topology_in_doubt = true;
  Call::Rest& rest = call.rest();
  if (objection.starts_with("-UNBLOCKED")) call.made = lane_.loop().now();
  rest.objection = std::move(objection);
  rest.refused_by = call.link;
  rest.not_before = lane_.loop().now() + between_tries;
  rest.asked.reset();
  call.traits &= ~trait::redirected;
  epoch_ = 0;
  park(call, Call::State::refused);
  return true;
}

/// A node has run this call after it turned down earlier ones. A read is made again behind them.
/// A write cannot be taken back, so they fail, rather than run out of order.
bool Pipeline::retries_behind_refused(uint64_t number) {
  for (uint64_t earlier = calls_.front_number(); earlier < number;
       earlier = std::max(earlier + 1, calls_.front_number())) {
    Call& call = calls_[number];
    Call& refused = calls_[earlier];
    if (refused.state != Call::State::refused || refused.slot != call.slot ||
        refused.rest().refused_by != call.link || (call.job && call.job == refused.job)) {
      continue;
    }
    if (call.is(trait::once)) {
      give_up(earlier, std::string(refused.rest().objection));
    } else if (refused.is(trait::writes)) {
      park(call);
      return true;
    }
  }
  return false;
}

void Pipeline::on_lost(uint64_t number, bool was_written, std::string_view cause) {
  Call& call = calls_[number];
  land(call);
  lane_.shared().topology_in_doubt = true;
  if (was_written && call.is(trait::once)) return finish(number, uncertain_reply);
  const auto now = lane_.loop().now();
  if (call.is(trait::on_replica) || (call.more && call.more->blocks > Millis())) call.made = now;
  if (now >= call.made + lane_.shared().config.timeout) {
    return finish(number, unavailable_reply(cause));
  }
  call.traits &= ~(trait::on_replica | trait::redirected);
  if (call.more) call.more->asked.reset();
  epoch_ = 0;
  park(call);
}

}  // namespace seawall::proxy::remote
