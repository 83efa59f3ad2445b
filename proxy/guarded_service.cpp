#include "proxy/guarded_service.h"

#include "proxy/client_batch.h"
#include "proxy/pacer.h"
#include "wire/acl/permissions.h"
#include "wire/acl/users.h"
#include "wire/commands/keys.h"
#include "wire/session/client.h"
#include "wire/session/server.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

using wire::Client;
using wire::Progress;
using wire::Request;
using Effect = CommandRole::Effect;

struct Session : wire::ClientState {
  static constexpr Layer layer = Layer::guard;
  /// Both are made at the first reply that the guard reviews.
  std::optional<ClientBatch> batch;
  std::shared_ptr<Caller> caller;
  /// The database that a command queued now will run in.
  int transaction_db = 0;
  Pacer pacer;
};

int db_of(Client& client) {
  return client.activity.in_transaction() ? client.state<Session>().transaction_db
                                          : static_cast<int>(client.db);
}

void follow_transaction(Client& client, const Request& request, Effect effect) {
  int& db = client.state<Session>().transaction_db;
  if (!client.activity.in_transaction()) {
    db = static_cast<int>(client.db);
  } else if (effect == Effect::select) {
    db = static_cast<int>(wire::parse_integer(request.args[1]).value_or(db));
  }
}

void announce_write(Caller& caller, int db, const Request& request, CommandRole role) {
  if (role.effect == Effect::flush_db) caller.before_flush(db);
  if (role.effect == Effect::flush_all) caller.before_flush(std::nullopt);
  if (!role.write) return;
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t use) {
    if (use & wire::key_use::changes) caller.before_write(db, request.args[index], *role.write);
  });
}

Backlog backlog_of(Client& client) {
  const wire::ReplyQueue& output = client.output();
  if (output.size() < wire::Settings::pause_output) return Backlog::small;
  return output.sendable().empty() ? Backlog::blocked : Backlog::sending;
}

/// EXEC checks the ACL again, and would find PSETEX where the client sent SETEX.
bool may_be_queued(Client& client, const Request& request) {
  return !client.activity.in_transaction() || client.user().is_unrestricted() ||
         !client.permissions().check(request);
}

}  // namespace

GuardedService::GuardedService(Upstream& upstream, Guard& guard, const SeawallCommands& commands,
                               std::span<Executor* const> loops)
    : upstream_(upstream), guard_(guard), commands_(commands), loops_(loops) {}

Caller* GuardedService::caller_of(Client& client) { return client.state<Session>().caller.get(); }

void GuardedService::end_needless_waits(wire::Server& server) {
  for (const auto& client : server.clients().all()) {
    client->loop().post([this, client] {
      Caller* const caller = caller_of(*client);
      if (!caller) return;
      caller->end_waits([this](int db, auto key) { return !guard_.protector_of(db, key); });
    });
  }
}

inline Progress GuardedService::read(Client& client, const Request& request, ReadKind kind) {
  if (client.activity.in_transaction() || client.activity.watching ||
      client.replies != Client::Replies::on) [[unlikely]] {
    return upstream_.execute(client, request);
  }
  const int db = static_cast<int>(client.db);
  const size_t thread = client.loop().index();
  Interest interest = guard_.interest(db, request.args[1], thread);
  for (size_t at = 2; kind == ReadKind::mget && at < request.args.size(); ++at) {
    interest = std::max(interest, guard_.interest(db, request.args[at], thread));
  }
  if (interest == Interest::none) return upstream_.execute(client, request);
  if (interest == Interest::every_reply && answer_from_stand_in(client, request, kind))
      [[unlikely]] {
    return Progress::done;
  }
  return upstream_.read(client, request, kind, interest == Interest::every_reply);
}

inline Progress GuardedService::execute_now(Client& client, const Request& request) {
  const CommandRole& role = roles_[request.command->id];
  if (role.read == ReadKind::get && client.output().reserved() == 0) [[likely]] {
    return read(client, request, ReadKind::get);
  }
  return execute_in_full(client, request, role);
}

Progress GuardedService::execute(Client& client, const Request& request) {
  if (limiter_) [[unlikely]]
    return execute_in_turn(client, request);
  return execute_now(client, request);
}

/// A request past the limit waits. An error would send many applications to their database.
Progress GuardedService::execute_in_turn(Client& client, const Request& request) {
  if (request.command->is(wire::flag::no_auth)) return execute_now(client, request);
  Pacer& pacer = client.state<Session>().pacer;
  if (!pacer.has_turn(client, limiter_, *loops_[client.loop().index()])) return Progress::stalled;
  const Progress progress = execute_now(client, request);
  if (progress != Progress::stalled) pacer.spend_turn();
  return progress;
}

Progress GuardedService::execute_in_full(Client& client, const Request& request, CommandRole role) {
  if (client.output().reserved() > 0) {
    if (Caller* caller = client.state<Session>().caller.get(); caller && caller->holds_reads()) {
      if (caller->is_full()) {
        caller->when_not_full([&client] { client.resume(); });
        return Progress::stalled;
      }
      announce_write(*caller, db_of(client), request, role);
    }
  }
  if (role.effect == Effect::seawall) return run_seawall(client, request);
  if (is_remote_ && role.ttl && role.write == OwnWrite::fills &&
      absorb_fill(client, request, *role.ttl)) {
    return Progress::done;
  }
  if (role.effect == Effect::multi || role.effect == Effect::select) {
    follow_transaction(client, request, role.effect);
  }

  const auto ttl = role.ttl ? guard_.jitter(db_of(client), *role.ttl, request.args) : std::nullopt;
  if (!ttl) return forward(client, request, role);
  const Retimed retimed(*role.ttl, request.args, *ttl);
  const bool renamed = retimed.words()[0].data() != request.args[0].data();
  const Request jittered{
      .command = renamed ? &wire::find_command(retimed.words()) : request.command,
      .args = retimed.words(),
      .key_hash = request.key_hash};
  return forward(client, !renamed || may_be_queued(client, jittered) ? jittered : request, role);
}

Progress GuardedService::forward(Client& client, const Request& request, CommandRole role) {
  return role.read ? read(client, request, *role.read) : upstream_.execute(client, request);
}

bool GuardedService::answer_from_stand_in(Client& client, const Request& request, ReadKind kind) {
  if (kind == ReadKind::mget) return false;
  const Read read{kind, static_cast<int>(client.db), client.protocol, request.args};
  const auto reply = guard_.rule_for(read.db, request.args[1])->stand_in(request.args[1], read);
  if (reply) client.reply().raw(*reply);
  return reply.has_value();
}

/// Takes only a plain SET, SETEX or PSETEX, with at most NX and a TTL.
bool GuardedService::absorb_fill(Client& client, const Request& request, TtlCommand command) {
  const wire::Args args = request.args;
  Rule* const rule = guard_.rule_for(static_cast<int>(client.db), args[1]);
  if (!rule || !rule->is_in_outage() || client.activity.in_transaction()) return false;
  const auto ttl = find_ttl(command, args);
  const bool is_set = command == TtlCommand::set;
  const bool bare = args.size() == 3 || (args.size() == 4 && wire::is_word(args[3], "nx"));
  const bool plain =
      ttl ? !is_set || args.size() == (ttl->only_if_missing ? 6 : 5) : is_set && bare;
  ClientBatch writer(client, *loops_[client.loop().index()]);
  if (!plain || !rule->absorb_fill(args[1], args[is_set ? 2 : 3],
                                   ttl ? std::optional(ttl->ttl) : std::nullopt, writer)) {
    return false;
  }
  client.reply().ok();
  return true;
}

Progress GuardedService::run_seawall(Client& client, const Request& request) {
  if (client.activity.in_transaction()) {
    upstream_.reject(client, request, "ERR Command not allowed inside a transaction");
  } else if (client.activity.subscribed() && client.protocol == wire::Protocol::resp2) {
    upstream_.reject(client, request, wire::subscriber_objection(*request.command));
  } else {
    return commands_.run(client, request);
  }
  return Progress::done;
}

void GuardedService::closed(Client& client) {
  Session& session = client.state<Session>();
  if (session.caller) session.caller->close();
  session.pacer.give_turn_back();
  upstream_.closed(client);
}

void GuardedService::review(Client& client, const Read& read, std::span<const Found> found,
                            ReplySlot& slot) {
  Session& session = client.state<Session>();
  if (!session.caller) {
    const size_t thread = client.loop().index();
    Executor& loop = *loops_[thread];
    session.caller = std::make_shared<Caller>(loop, thread, session.batch.emplace(client, loop),
                                              [&client] { return backlog_of(client); });
  }
  guard_.review(*session.caller, read, found, slot);
}

void GuardedService::sent_behind(Client& client, int db, const Request& write) {
  if (!write.command->accepts(write.args.size())) return;
  announce_write(*client.state<Session>().caller, db, write, roles_[write.command->id]);
}

void GuardedService::changed(Client& client, int db, std::string_view key, Change change) {
  ClientBatch writer(client, *loops_[client.loop().index()]);
  guard_.on_change(db, key, change, writer);
}

}  // namespace seawall::proxy
