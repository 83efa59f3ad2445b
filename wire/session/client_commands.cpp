#include <algorithm>
#include <set>

#include "wire/session/client.h"
#include "wire/session/client_info.h"
#include "wire/session/handlers.h"
#include "wire/session/server.h"

namespace seawall::wire {
namespace {

using Test = std::function<bool(const Client&)>;

Result<Test> has_type(std::string_view type) {
  if (is_word(type, "normal") || is_word(type, "pubsub")) {
    return [wanted = is_word(type, "pubsub")](const Client& client) {
      return client.activity.role == Role::client && client.activity.subscribed() == wanted;
    };
  }
  if (is_word(type, "master") || is_word(type, "replica") || is_word(type, "slave")) {
    return [wanted = is_word(type, "master") ? Role::primary : Role::replica](
               const Client& client) { return client.activity.role == wanted; };
  }
  return fail("ERR Unknown client type '{}'", type);
}

Test has_address(std::string Endpoints::*end, std::string_view address) {
  return [=](const Client& client) { return client.endpoints().*end == address; };
}

Status id(Client& client, Arguments /*args*/, Reply& out) {
  out.integer(client.id());
  return {};
}

Status get_name(Client& client, Arguments /*args*/, Reply& out) {
  const std::string name = client.name();
  name.empty() ? out.null() : out.bulk(name);
  return {};
}

Status info(Client& client, Arguments /*args*/, Reply& out) {
  out.verbatim(describe_client(client) + "\n");
  return {};
}

Status list(Client& client, Arguments args, Reply& out) {
  ClientList& everyone = client.server().clients();
  std::vector<std::shared_ptr<Client>> chosen;
  if (args.take("id", 1)) {
    for (std::set<uint64_t> listed; args.more();) {
      auto found = everyone.find(TRY(args.integer(INT64_MIN, INT64_MAX, "ERR Invalid client ID")));
      if (found && listed.insert(found->id()).second) chosen.push_back(std::move(found));
    }
  } else {
    chosen = everyone.all();
    if (args.remaining() == 2 && args.take("type")) {
      const Test wanted = TRY(has_type(args.next()));
      std::erase_if(chosen, [&](const auto& other) { return !wanted(*other); });
    }
    TRY(args.end());
  }
  std::string text;
  for (const auto& other : chosen) {
    if (!other->closed()) text += describe_client(*other) + "\n";
  }
  out.verbatim(text);
  return {};
}

Result<Test> kill_filter(Server& server, Arguments& args) {
  if (args.take("addr", 1)) return has_address(&Endpoints::remote, args.next());
  if (args.take("laddr", 1)) return has_address(&Endpoints::local, args.next());
  if (args.take("type", 1)) return has_type(args.next());
  if (args.take("id", 1)) {
    const uint64_t id = TRY(args.integer(1, INT64_MAX, "ERR client-id should be greater than 0"));
    return [id](const Client& client) { return client.id() == id; };
  }
  if (!args.take("user", 1)) return syntax_error();
  const std::string_view name = args.next();
  const std::shared_ptr<User> user = server.users().find(name);
  if (!user) return fail("ERR No such user '{}'", name);
  return [user](const Client& client) { return client.shared_user() == user; };
}

Status kill(Client& client, Arguments args, Reply& out) {
  const bool by_address_alone = args.remaining() == 1;
  bool spare_self = !by_address_alone;
  std::vector<Test> tests;
  if (by_address_alone) tests.push_back(has_address(&Endpoints::remote, args.next()));
  while (args.more()) {
    if (args.take("skipme", 1)) {
      spare_self = args.take("yes");
      if (!spare_self && !args.take("no")) return syntax_error();
    } else {
      tests.push_back(TRY(kill_filter(client.server(), args)));
    }
  }
  int64_t killed = 0;
  for (const auto& other : client.server().clients().all()) {
    if (other->closed() || (spare_self && other.get() == &client)) continue;
    if (!std::all_of(tests.begin(), tests.end(), [&](auto& test) { return test(*other); }))
      continue;
    other.get() == &client ? client.close_after_replies() : other->kill();
    ++killed;
  }
  if (by_address_alone && killed == 0) return Error("ERR No such client");
  by_address_alone ? out.ok() : out.integer(killed);
  return {};
}

Status reply(Client& client, Arguments args, Reply& out) {
  using enum Client::Replies;
  if (args.take("on")) {
    // `out` discards what it is given if replies were off when this request began.
    const bool was_on = std::exchange(client.replies, on) == on;
    was_on ? out.ok() : client.reply().ok();
  } else if (args.take("off")) {
    client.replies = off;
  } else if (!args.take("skip")) {
    return syntax_error();
  } else if (client.replies != off) {
    client.replies = skip_next;
  }
  return {};
}

Status no_evict(Client& client, Arguments args, Reply& out) {
  const bool on = args.take("on");
  if (!on && !args.take("off")) return syntax_error();
  client.activity.never_evicted = on;
  out.ok();
  return {};
}

}  // namespace

std::span<const SessionBinding> client_commands() {
  static constexpr SessionBinding bindings[] = {{"client|id", id},
                                                {"client|getname", get_name},
                                                {"client|info", info},
                                                {"client|list", list},
                                                {"client|kill", kill},
                                                {"client|reply", reply},
                                                {"client|no-evict", no_evict}};
  return bindings;
}

}  // namespace seawall::wire
