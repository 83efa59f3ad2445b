#include <algorithm>

#include "wire/session/admission.h"
#include "wire/session/handlers.h"
#include "wire/session/server.h"
#include "wire/version.h"

namespace seawall::wire {
namespace {

Status log_in(Client& client, std::string_view name, std::string_view password) {
  std::shared_ptr<User> user = client.server().users().find(name);
  if (!user || !user->permissions()->accepts(password)) {
    log_denial(client, {Denial::Reason::auth, "AUTH"},
               client.activity.in_transaction() ? "multi" : "toplevel", name);
    return Error("WRONGPASS invalid username-password pair or user is disabled.");
  }
  client.log_in(std::move(user));
  return {};
}

Status check_name(std::string_view name) {
  // It is copied into CLIENT LIST, and into each entry of the slow log and of ACL LOG.
  constexpr size_t max_size = 4096;
  if (name.size() > max_size) return fail("ERR a client's name has at most {} bytes", max_size);
  if (std::all_of(name.begin(), name.end(), [](char c) { return c >= '!' && c <= '~'; })) return {};
  return Error("ERR Client names cannot contain spaces, newlines or special characters.");
}

Status auth(Client& client, Arguments args, Reply& out) {
  if (args.size() > 3) return syntax_error();
  const User& fallback = *client.server().users().default_user();
  if (args.size() == 2 && !fallback.permissions()->needs_password()) {
    return Error(
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  TRY(log_in(client, args.size() == 3 ? args[1] : fallback.name(), args.all().back()));
  out.ok();
  return {};
}

void describe_server(const Client& client, Reply& out) {
  const char* const mode = client.server().settings().mode;
  const bool has_role = std::string_view(mode) != "sentinel";
  out.map(has_role ? 7 : 6);
  // Clients compare the server's name and version to decide what they may send.
  for (const std::string_view word : {"server", "redis", "version"}) out.bulk(word);
  out.bulk(redis_version);
  out.bulk("proto");
  out.integer(static_cast<int>(out.protocol()));
  out.bulk("id");
  out.integer(client.id());
  out.bulk("mode");
  out.bulk(mode);
  if (has_role) {
    out.bulk("role");
    out.bulk(client.server().settings().is_replica ? "replica" : "master");
  }
  out.bulk("modules");
  out.array(0);
}

Status hello(Client& client, Arguments args, Reply& out) {
  Protocol protocol = client.protocol;
  if (args.more()) {
    const int64_t version = TRY(args.integer(
        INT64_MIN, INT64_MAX, "ERR Protocol version is not an integer or out of range"));
    if (version != 2 && version != 3) return Error("NOPROTO unsupported protocol version");
    protocol = static_cast<Protocol>(version);
  }
  Args credentials;
  std::optional<std::string_view> name;
  while (args.more()) {
    if (args.take("auth", 2)) {
      credentials = args.next(2);
    } else if (args.take("setname", 1)) {
      TRY(check_name(*(name = args.next())));
    } else {
      return fail("ERR Syntax error in HELLO option '{}'", args.next());
    }
  }
  if (!credentials.empty()) TRY(log_in(client, credentials[0], credentials[1]));
  if (!client.authenticated()) {
    return Error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "AUTH <user> <pass> option can be used to authenticate the client and select the RESP "
        "protocol version at the same time");
  }
  if (name) client.set_name(*name);
  client.protocol = protocol;
  out.set_protocol(protocol);
  describe_server(client, out);
  return {};
}

Status set_name(Client& client, Arguments args, Reply& out) {
  TRY(check_name(args[2]));
  client.set_name(args[2]);
  out.ok();
  return {};
}

Status ping(Client& client, Arguments args, Reply& out) {
  if (args.size() > 2) return args.wrong_arity();
  if (client.activity.subscribed() && !out.resp3()) {
    out.array(2);
    out.bulk("pong");
    out.bulk(args.more() ? args.next() : "");
  } else {
    args.more() ? out.bulk(args.next()) : out.status("PONG");
  }
  return {};
}

Status echo(Client& /*client*/, Arguments args, Reply& out) {
  out.bulk(args.next());
  return {};
}

Status reset(Client& client, Arguments /*args*/, Reply& /*out*/) {
  client.server().service().reset(client);
  client.take_pushes();
  client.protocol = Protocol::resp2;
  client.db = 0;
  client.replies = Client::Replies::on;
  client.activity.never_evicted = false;
  client.set_name({});
  client.log_out();
  client.reply().status("RESET");
  return {};
}

Status quit(Client& client, Arguments /*args*/, Reply& out) {
  out.ok();
  client.close_after_replies();
  return {};
}

}  // namespace

std::span<const SessionBinding> login_commands() {
  static constexpr SessionBinding bindings[] = {
      {"auth", auth}, {"hello", hello}, {"client|setname", set_name},
      {"ping", ping}, {"echo", echo},   {"reset", reset},
      {"quit", quit}};
  return bindings;
}

}  // namespace seawall::wire
