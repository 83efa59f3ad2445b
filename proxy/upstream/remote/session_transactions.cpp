// A transaction is queued in the gateway and sent whole at EXEC, so only WATCH borrows a link.

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/facade.h"
#include "proxy/upstream/remote/session.h"
#include "wire/commands/keys.h"
#include "wire/commands/table.h"
#include "wire/headroom.h"
#include "wire/numbers.h"
#include "wire/session/admission.h"

namespace seawall::proxy::remote {
namespace {

using wire::command_id;

constexpr size_t largest_transaction = size_t{1} << 30;
constexpr std::string_view cross_slot = "CROSSSLOT Keys in request don't hash to the same slot";

/// The database after `request` has run in `db`, if it succeeds.
uint32_t db_after(const Request& request, uint32_t db) {
  return request.command->id == command_id("select")
             ? wire::parse_integer(request.args[1]).value_or(db)
             : db;
}

}  // namespace

Progress Session::multi() {
  if (client_.activity.in_transaction()) return answer("-ERR MULTI calls can not be nested\r\n");
  client_.activity.queued = 0;
  return answer("+OK\r\n");
}

void Session::reject(const Request& request, std::string_view error) {
  if (request.command->id != command_id("exec")) {
    transaction_.failed = client_.activity.in_transaction();
    return client_.reply().error(error);
  }
  end_transaction();
  error.remove_prefix(error.starts_with("ERR ") ? 4 : 0);
  client_.reply().error(fmt::format("EXECABORT Transaction discarded because of: {}", error));
}

bool Session::joins_slot(const Request& request) {
  if (!shared_.cluster) return true;
  std::optional<uint16_t> slot = transaction_.slot;
  bool same = true;
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t /*use*/) {
    const uint16_t own = wire::slot_of(request.args[index]);
    same = same && std::exchange(slot, own).value_or(own) == own;
  });
  if (same) transaction_.slot = slot;
  return same;
}

std::string Session::objection_to_queuing(const Request& request) {
  const wire::Command& command = *request.command;
  if (command.is(wire::flag::no_multi) || command.name.ends_with("subscribe") ||
      command.id == command_id("monitor") || command.id == command_id("client|tracking") ||
      command.id == command_id("client|unblock")) {
    return "ERR Command not allowed inside a transaction";
  }
  if (transaction_.bytes > largest_transaction) return "ERR the transaction is larger than 1 GB";
  // EXEC copies it into one sequence, that into the pipeline, and that to the link.
  if (!wire::has_headroom(4 * transaction_.bytes, wire::Claim::buffer)) {
    return "OOM the gateway is too near the cap on its memory";
  }
  if (shared_.cluster && command.route == wire::Route::shards) {
    return fmt::format("CROSSSLOT '{}' covers every shard, and a transaction runs on one",
                       command.name);
  }
  return joins_slot(request) ? "" : std::string(cross_slot);
}

Progress Session::queue(const Request& request) {
  if (const std::string error = objection_to_queuing(request); !error.empty()) {
    return refuse(request, error);
  }
  if (!transaction_.failed) {
    transaction_.queued.push_back({wire::OwnedRequest(request.args), request.command});
    transaction_.bytes +=
        transaction_.queued.back().words.memory_usage() + sizeof(Transaction::Queued);
  }
  ++client_.activity.queued;
  return answer("+QUEUED\r\n");
}

Progress Session::watch(const Request& request) {
  if (client_.activity.in_transaction())
    return answer("-ERR WATCH inside MULTI is not allowed\r\n");
  if (!joins_slot(request)) return refuse(request, cross_slot);
  pipeline_.ask(request, errand(trait::writes | trait::borrows | trait::watches),
                job_of([this, done = pipeline_.defer()](std::string_view reply) {
                  if (!is_error_reply(reply)) client_.activity.watching = true;
                  if (!client_.activity.watching) transaction_.slot.reset();
                  done(reply);
                }));
  return block();
}

Progress Session::exec() {
  if (!client_.activity.in_transaction()) return answer("-ERR EXEC without MULTI\r\n");
  for (const auto& queued : transaction_.queued) {
    if (wire::check_access(client_, queued.request(), "multi")) transaction_.failed = true;
  }
  if (transaction_.failed) {
    end_transaction();
    return answer("-EXECABORT Transaction discarded because of previous errors.\r\n");
  }

  const auto transaction = std::make_shared<const Transaction>(std::exchange(transaction_, {}));
  client_.activity.queued = -1;
  Errand whole = errand(trait::writes | std::exchange(caching_, 0));
  if (shared_.cluster) whole.traits |= transaction->slot ? trait::fragile : trait::wide;
  if (client_.activity.watching) whole.traits |= trait::borrows | trait::ends_watch;
  if (shared_.marks) whole.traits |= trait::marked;
  bool touches_session = false;
  wire::Buffer bytes;
  bytes.append("*1\r\n$5\r\nMULTI\r\n");
  uint32_t commands = 2;
  uint32_t db = whole.db;
  for (const auto& queued : transaction->queued) {
    const Request request = queued.request();
    touches_session |= runs_locally(*request.command) || is_presented(*request.command);
    if (runs_locally(*request.command)) continue;
    wire::Reply(bytes, Protocol::resp2).bulks(request.args);
    ++commands;
    const uint32_t traits = traits_of(*request.command);
    whole.traits |= traits & trait::once;
    if (traits & trait::changes) worker_.effects.begin(&client_, db, request);
    if (request.command->id == command_id("select") ||
        request.command->id == wire::unknown_command_id) {
      whole.traits |= trait::borrows | trait::selects;
    }
    db = db_after(request, db);
  }
  bytes.append("*1\r\n$4\r\nEXEC\r\n");

  Call& call = pipeline_.add_sequence(bytes.view(), commands, whole,
                                      transaction->slot.value_or(shared_.cluster ? any_slot : 0));
  call.job = job_of([this, transaction, whole, done = pipeline_.defer()](std::string_view reply) {
    if (whole.is(trait::ends_watch)) end_transaction();
    done(conclude(*transaction, whole, reply));
  });
  pipeline_.launch(call);
  return touches_session || whole.is(trait::borrows) ? block() : pipeline_.pace();
}

/// Reports the effects, runs the commands that the gateway answers itself, and makes EXEC's reply.
std::string Session::conclude(const Transaction& transaction, const Errand& whole,
                              std::string_view reply) {
  uint32_t db = whole.db;
  const bool ran = !is_error_reply(reply) && !is_nil_reply(reply);
  std::string_view results = reply.substr(reply.find('\n') + 1);
  wire::Buffer buffer;
  wire::Reply out(buffer, client_.protocol);
  out.array(transaction.queued.size());
  for (const auto& queued : transaction.queued) {
    const Request request = queued.request();
    if (runs_locally(*request.command)) {
      if (ran && !closed_) run_locally(request, out);
      continue;
    }
    const std::string_view result = ran                        ? wire::take_reply(results)
                                    : reply == uncertain_reply ? reply
                                                               : "";
    if (traits_of(*request.command) & trait::changes) {
      worker_.effects.end(&client_, db, request, result, whole.is(trait::marked));
    }
    if (!ran) continue;
    out.raw(is_presented(*request.command) ? present(client_, request, result, shared_) : result);
    if (request.command->id == command_id("select") && !is_error_reply(result)) {
      client_.db = db = db_after(request, db);
    }
  }
  return std::string(ran ? buffer.view() : reply);
}

void Session::end_transaction() {
  transaction_ = {};
  client_.activity.queued = -1;
  client_.activity.watching = false;
  pipeline_.unwatch();
}

}  // namespace seawall::proxy::remote
