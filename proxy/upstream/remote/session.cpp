#include "proxy/upstream/remote/session.h"

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/facade.h"
#include "proxy/upstream/remote/fan_out.h"
#include "wire/commands/table.h"
#include "wire/session/handlers.h"

namespace seawall::proxy::remote {

using wire::command_id;
namespace flag = wire::flag;

Session::Session(Worker& worker, Client& client)
    : pipeline_(worker.lane, worker.effects, client.shared_from_this()),
      client_(client),
      worker_(worker),
      shared_(worker.lane.shared()) {
  client.state<Handle>().session = this;
}

Progress Session::execute(const Request& request, Errand base) {
  const wire::Command& command = *request.command;
  std::string error = objection(client_, request);
  if (error.empty() && client_.activity.subscribed() && client_.protocol == Protocol::resp2) {
    error = wire::subscriber_objection(command);
  }
  if (!error.empty()) return refuse(request, error);

  switch (command.id) {
    case command_id("multi"): return multi();
    case command_id("exec"): return exec();
    case command_id("watch"): return watch(request);
    case command_id("discard"):
      if (!client_.activity.in_transaction()) return answer("-ERR DISCARD without MULTI\r\n");
      end_transaction();
      return answer("+OK\r\n");
    case command_id("reset"):
      if (!pipeline_.empty()) return stall();
      break;
    case command_id("quit"): break;
    default:
      if (client_.activity.in_transaction()) return queue(request);
  }
  if (runs_locally(command)) {
    wire::Reply out = client_.reply();
    run_locally(request, out);
    return Progress::done;
  }
  if (command.name.ends_with("subscribe")) return subscribe(request);
  switch (command.id) {
    case command_id("unwatch"): end_transaction(); return answer("+OK\r\n");
    case command_id("select"): return select(request);
    case command_id("monitor"): return subscribe(request);
    case command_id("client|tracking"): return set_tracking(request);
    case command_id("client|unblock"): return unblock(request);
    default: break;
  }
  Errand whole = errand(base.traits | traits_of(command) | std::exchange(caching_, 0));
  whole.read = base.read;
  return route(request, whole);
}

Progress Session::route(const Request& request, Errand errand) {
  const wire::Command& command = *request.command;
  if (command.is(flag::blocking) || command.name == "wait" || command.name == "waitaof") {
    return run_blocking(request, errand);
  }
  // A shared link may be stuck behind the very thing that these end or look at.
  if (command.is(flag::allow_busy) || command.id == command_id("client|unpause")) {
    errand = {.protocol = errand.protocol, .traits = errand.traits | trait::borrows};
  }
  if (shared_.cluster && command.route == wire::Route::shards) return ask_shards(request, errand);
  if (shared_.cluster && command.route == wire::Route::split && crosses_slots(request)) {
    return split(request, errand);
  }
  if (is_presented(command)) {
    pipeline_.ask(request, errand, job_of(presenter(request)));
    return block();
  }
  // There is no telling what state such a command leaves in its connection.
  if (command.id == wire::unknown_command_id && !command.has_keys() &&
      !command.is(flag::readonly | flag::write)) {
    errand.traits |= trait::borrows | trait::spends;
  }
  pipeline_.forward(request, errand);
  return errand.is(trait::borrows) ? block() : pipeline_.pace();
}

Progress Session::execute_unknown(const Request& request) {
  shared_.commands_in_doubt = true;
  const bool forwardable = !client_.activity.in_transaction() && !client_.activity.subscribed();
  if (!forwardable) return refuse(request, wire::unknown_command_error(request));
  pipeline_.forward(request, errand(trait::writes | trait::once | trait::borrows | trait::spends));
  return block();
}

Progress Session::split(const Request& request, Errand errand) {
  if ((request.args.size() - 1) % request.command->keys[0].step != 0) {
    return refuse(request, wire::arity_error(*request.command));
  }
  if (!errand.is(trait::guarded)) {
    split_by_slot(pipeline_, request, errand, pipeline_.defer());
    return pipeline_.pace();
  }
  split_by_slot(
      pipeline_, request, errand,
      [this, errand, ticket = client_.defer(),
       kept = std::make_shared<wire::OwnedRequest>(request.args)](std::string_view reply) {
        pipeline_.review(ticket, errand, kept->args(), reply, false);
      });
  return pipeline_.pace();
}

std::optional<Progress> Session::await_shards() {
  const bool awaited = std::exchange(awaited_shards_, false);
  if (!worker_.lane.topology().shards.empty()) return std::nullopt;
  if (awaited) return answer(unavailable_reply("no primary is known"));
  awaited_shards_ = true;
  pipeline_.ask({"PING"}, errand(), [](std::string_view /*reply*/) {});
  return stall();
}

Progress Session::ask_shards(const Request& request, Errand errand) {
  if (const auto instead = await_shards()) return *instead;
  ask_every_shard(pipeline_, request, errand, presenter(request));
  return block();
}

Done Session::presenter(const Request& request) {
  if (!is_presented(*request.command)) return pipeline_.defer();
  return [this, kept = std::make_shared<wire::OwnedRequest>(request.args),
          done = pipeline_.defer()](std::string_view reply) {
    done(present(client_, kept->request(), reply, shared_));
  };
}

bool Session::runs_locally(const wire::Command& command) const {
  return wire::session_handler(command) || command.id == command_id("client|caching") ||
         command.id == command_id("client|getredir") ||
         command.id == command_id("client|trackinginfo");
}

void Session::run_locally(const Request& request, wire::Reply& out) {
  Status status;
  switch (request.command->id) {
    case command_id("client|getredir"): return out.integer(client_.activity.redirect);
    case command_id("client|trackinginfo"): return describe_tracking(out);
    case command_id("client|caching"):
      status = set_caching(request.args[2]);
      if (status.ok()) out.ok();
      break;
    default:
      status =
          wire::session_handler(*request.command)(client_, {*request.command, request.args}, out);
  }
  if (!status.ok()) out.error(status.message());
}

Progress Session::select(const Request& request) {
  const int64_t db = wire::parse_integer(request.args[1]).value_or(-1);
  if (worker_.databases.contains(db)) {
    client_.db = db;
    return answer("+OK\r\n");
  }
  pipeline_.ask({"SELECT", request.args[1]}, {.traits = trait::borrows | trait::spends},
                [this, db, done = pipeline_.defer()](std::string_view reply) {
                  if (!is_error_reply(reply)) client_.db = *worker_.databases.insert(db).first;
                  done(reply);
                });
  return block();
}

Progress Session::subscribe(const Request& request) {
  if (!pipeline_.empty()) return stall();
  if (!subscriber_) subscriber_ = std::make_unique<Subscriber>(worker_.lane, client_);
  worker_.tended.insert(this);
  return subscriber_->run(request);
}

Progress Session::answer(std::string_view reply) {
  client_.reply().raw(reply);
  return Progress::done;
}

Progress Session::refuse(const Request& request, std::string_view error) {
  reject(request, error);
  return Progress::done;
}

void Session::reset() {
  end_transaction();
  subscriber_.reset();
  tracker_.reset();
  caching_ = 0;
}

void Session::close() {
  closed_ = true;
  subscriber_.reset();
  pipeline_.close();
  worker_.tended.insert(this);
}

bool Session::tick() {
  if (closed_) return true;
  if (subscriber_) subscriber_->tick();
  if (subscriber_ && subscriber_->is_idle()) subscriber_.reset();
  if (tracker_) tracker_->tick();
  return subscriber_ || tracker_;
}

}  // namespace seawall::proxy::remote
