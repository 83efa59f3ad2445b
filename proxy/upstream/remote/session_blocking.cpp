// Commands that block, each on a borrowed link.

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/fan_out.h"
#include "proxy/upstream/remote/session.h"
#include "wire/arguments.h"
#include "wire/commands/table.h"
#include "wire/session/server.h"

namespace seawall::proxy::remote {
namespace {

using wire::command_id;

constexpr Millis for_ever = std::chrono::hours(24 * 365 * 100);

/// An invalid timeout also gives `for_ever`; the node then refuses it at once.
Millis timeout_of(std::string_view word, double unit_ms) {
  const double ms = wire::parse_double(word).value_or(0) * unit_ms;
  return ms > 0 && ms < static_cast<double>(for_ever.count()) ? Millis(static_cast<int64_t>(ms) + 1)
                                                              : for_ever;
}

/// Empty if the request will not block.
std::optional<Millis> blocking_time(const Request& request) {
  const Args words = request.args;
  if (request.command->name.starts_with("wait")) return timeout_of(words.back(), 1);
  switch (request.command->id) {
    case wire::unknown_command_id: return for_ever;
    case command_id("blmpop"):
    case command_id("bzmpop"): return timeout_of(words[1], 1000);
    case command_id("xread"):
    case command_id("xreadgroup"):
      for (size_t at = 1; at + 1 < words.size() && !wire::is_word(words[at], "streams");
           at += wire::is_word(words[at], "group") ? 3 : 1) {
        if (wire::is_word(words[at], "block")) return timeout_of(words[at + 1], 1);
      }
      return std::nullopt;
    default: return timeout_of(words.back(), 1000);
  }
}

}  // namespace

Progress Session::run_blocking(const Request& request, Errand errand) {
  const std::optional<Millis> blocks = blocking_time(request);
  if (!blocks) {
    pipeline_.forward(request, errand);
    return pipeline_.pace();
  }
  const bool waits = request.command->name.starts_with("wait");
  if (const auto instead = waits ? await_shards() : std::nullopt) return *instead;
  errand.traits |= trait::borrows | trait::writes;
  client_.activity.blocked = true;
  Done done = [this, answer = pipeline_.defer()](std::string_view reply) {
    client_.activity.blocked = false;
    answer(reply);
  };
  if (waits) {
    wait_on_every_shard(pipeline_, request, errand, *blocks, std::move(done));
    return block();
  }
  Call& call = pipeline_.add(request, errand);
  call.rest().blocks = *blocks;
  call.job = job_of(std::move(done));
  pipeline_.launch(call);
  return block();
}

/// The other client's thread knows its link, and asks that link's node to unblock it.
Progress Session::unblock(const Request& request) {
  const auto id = wire::parse_integer(request.args[2]);
  const std::string reason = request.args.size() > 3 ? wire::lower(request.args[3]) : "timeout";
  if (request.args.size() > 4 || (reason != "timeout" && reason != "error")) {
    return refuse(request, "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  if (!id) return refuse(request, wire::not_an_integer().message());
  const std::shared_ptr<Client> target = client_.server().clients().find(*id);
  if (!target) return answer(integer_reply(0));

  const Done done = [asker = client_.shared_from_this(), ticket = client_.defer()](auto reply) {
    asker->loop().post(
        [asker, ticket, kept = std::string(reply)] { asker->complete(ticket, kept); });
  };
  target->loop().post([target, reason, done] {
    Session* const session = target->closed() ? nullptr : of(*target);
    const Call* const blocked = session ? session->pipeline_.blocked_call() : nullptr;
    if (!blocked) return done(integer_reply(0));
    const std::string link_id = std::to_string(blocked->link->backend_id());
    const Views words{"CLIENT", "UNBLOCK", link_id, reason};
    Pipeline& own = session->worker_.own;
    Call& call = own.add(Request::of(words), {.traits = trait::once});
    call.slot = blocked->slot;
    call.job = job_of(done);
    own.launch(call);
  });
  return Progress::done;
}

}  // namespace seawall::proxy::remote
