// The commands of client-side caching.

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/fan_out.h"
#include "proxy/upstream/remote/session.h"
#include "wire/arguments.h"
#include "wire/session/server.h"

namespace seawall::proxy::remote {
namespace {

constexpr size_t most_tracking_commands = 1024;

/// Copies a CLIENT TRACKING to `command` but for its REDIRECT, which names one of the gateway's
/// clients and is returned.
Result<int64_t> take_redirect(Client& client, const Request& request, Words& command) {
  command.assign(request.args.begin(), request.args.begin() + 3);
  wire::Arguments args(*request.command, request.args);
  args.next();
  int64_t redirect = 0;
  while (args.more()) {
    if (args.take("redirect", 1)) {
      if (redirect != 0) return Error("ERR A client can only redirect to a single other client");
      redirect = TRY(args.integer());
      if (client.server().clients().find(redirect)) continue;
      return Error("ERR The client ID you want redirect to does not exist");
    }
    if (args.take("prefix", 1)) command.emplace_back("PREFIX");
    command.emplace_back(args.next());
  }
  return redirect;
}

}  // namespace

/// A node judges the options, after the earlier ones, on a link that is then closed.
Progress Session::set_tracking(const Request& request) {
  if (!pipeline_.empty()) return stall();
  Words command;
  const Result<int64_t> redirect = take_redirect(client_, request, command);
  if (!redirect.ok()) return refuse(request, redirect.message());
  if (wire::is_word(request.args[2], "off")) {
    tracker_.reset();
    caching_ = 0;
    return answer("+OK\r\n");
  }
  if (const auto instead = await_shards()) return *instead;

  std::vector<Words> commands;
  if (tracker_) commands = tracker_->commands();
  if (commands.size() >= most_tracking_commands) {
    return refuse(request, "ERR tracking has been changed too often: turn it off first");
  }
  commands.push_back(command);
  wire::Buffer bytes;
  for (const auto& words : commands) {
    wire::Reply(bytes, Protocol::resp2).bulks(Views(words.begin(), words.end()));
  }
  Call& call = pipeline_.add_sequence(bytes.view(), commands.size(),
                                      errand(trait::borrows | trait::spends), any_slot);
  call.job =
      job_of([this, command, id = *redirect, done = pipeline_.defer()](std::string_view reply) {
        is_error_reply(reply) || closed_ ? done(reply) : start_tracking(command, id, done);
      });
  pipeline_.launch(call);
  return block();
}

/// The client is answered once its own links are open. A shard that is down has nothing to report.
void Session::start_tracking(Words command, uint64_t redirect, const Done& done) {
  if (!tracker_) tracker_ = std::make_unique<Tracker>(pipeline_);
  tracker_->apply(std::move(command), redirect);
  worker_.tended.insert(this);
  if (worker_.lane.topology().shards.empty()) return done("+OK\r\n");
  const Views ping{"PING"};
  ask_every_shard(pipeline_, Request::of(ping), errand(),
                  [done](std::string_view /*reply*/) { done("+OK\r\n"); });
}

Status Session::set_caching(std::string_view choice) {
  if (!tracker_) {
    return Error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = wire::is_word(choice, "yes");
  if (!yes && !wire::is_word(choice, "no")) return wire::syntax_error();
  if (!tracker_->has_option(yes ? "optin" : "optout")) {
    return fail("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                wire::upper(choice), yes ? "OPTIN" : "OPTOUT");
  }
  caching_ = yes ? trait::caching_yes : trait::caching_no;
  return {};
}

void Session::describe_tracking(wire::Reply& out) const {
  out.map(3);
  out.bulk("flags");
  if (tracker_) return tracker_->describe(out, caching_);
  out.set(1);
  for (const std::string_view word : {"off", "redirect"}) out.bulk(word);
  out.integer(-1);
  out.bulk("prefixes");
  out.array(0);
}

}  // namespace seawall::proxy::remote
