#include "wire/glob.h"
#include "wire/random.h"
#include "wire/session/client.h"
#include "wire/session/handlers.h"
#include "wire/session/server.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

Status as_command_error(Status status) {
  return status.ok() ? Status() : fail("ERR {}", status.message());
}

void close_clients_of_removed_users(Client& caller) {
  Server& server = caller.server();
  for (const auto& client : server.clients().all()) {
    const std::shared_ptr<User> user = client->shared_user();
    if (server.users().find(user->name()) == user) continue;
    client.get() == &caller ? caller.close_after_replies() : client->kill();
  }
}

size_t count_rules(std::string_view text) {
  return 1 + std::count_if(text.begin(), text.end(), [](uint8_t byte) { return byte <= ' '; });
}

/// Each new rule is compared with the others, and with those that the user has.
Status check_rule_count(const User* user, Args rules) {
  constexpr size_t most_rules = 10'000;
  size_t added = 0;
  for (const std::string_view rule : rules) added += rule.starts_with('>') ? 1 : count_rules(rule);
  const size_t held = user ? count_rules(user->permissions()->describe()) : 0;
  const size_t most = most_rules * most_rules / std::max(most_rules, held);
  if (added <= most) return {};
  return fail("ERR ACL SETUSER takes at most {} rules at a time for this user", most);
}

/// Not for the rules of a file, which must always load.
Status check_globs(Args rules) {
  for (const std::string_view rule : rules) {
    if (rule.starts_with('>') || rule.starts_with('<')) continue;
    for (const std::string_view word : split(rule, " ")) TRY(Glob::checked(word));
  }
  return {};
}

Status set_user(Client& client, Arguments args, Reply& out) {
  Users& users = client.server().users();
  const std::string_view name = args.next();
  const Args rules = args.rest();
  TRY(check_rule_count(users.find(name).get(), rules));
  TRY(as_command_error(check_globs(rules)));
  TRY(as_command_error(users.set(name, rules)));
  out.ok();
  return {};
}

Status delete_users(Client& client, Arguments args, Reply& out) {
  const Args names = args.rest();
  if (std::count(names.begin(), names.end(), "default") > 0) {
    return Error("ERR The 'default' user cannot be removed");
  }
  out.integer(std::count_if(names.begin(), names.end(),
                            [&](auto name) { return client.server().users().remove(name); }));
  close_clients_of_removed_users(client);
  return {};
}

void write_selector(Reply& out, const Selector& selector) {
  out.bulk("commands");
  out.bulk(selector.describe_commands());
  out.bulk("keys");
  out.bulk(selector.describe_keys());
  out.bulk("channels");
  out.bulk(selector.describe_channels());
}

Status get_user(Client& client, Arguments args, Reply& out) {
  const std::shared_ptr<User> user = client.server().users().find(args.next());
  if (!user) {
    out.null();
    return {};
  }
  const auto permissions = user->permissions();
  const std::span selectors = permissions->selectors();
  out.map(6);
  out.bulk("flags");
  out.set(permissions->needs_password() ? 1 : 2);
  out.bulk(permissions->enabled() ? "on" : "off");
  if (!permissions->needs_password()) out.bulk("nopass");
  out.bulk("passwords");
  out.array(permissions->password_hashes().size());
  for (const std::string& hash : permissions->password_hashes()) out.bulk(hash);
  write_selector(out, selectors.front());
  out.bulk("selectors");
  out.array(selectors.size() - 1);
  for (const Selector& selector : selectors.subspan(1)) {
    out.map(3);
    write_selector(out, selector);
  }
  return {};
}

Status list_names(Client& client, Arguments /*args*/, Reply& out) {
  const auto users = client.server().users().all();
  out.array(users.size());
  for (const auto& user : users) out.bulk(user->name());
  return {};
}

Status list_rules(Client& client, Arguments /*args*/, Reply& out) {
  const auto users = client.server().users().all();
  out.array(users.size());
  for (const auto& user : users) {
    out.bulk(fmt::format("user {} {}", user->name(), user->permissions()->describe()));
  }
  return {};
}

Status who_am_i(Client& client, Arguments /*args*/, Reply& out) {
  out.bulk(client.user().name());
  return {};
}

Status categories(Client& client, Arguments args, Reply& out) {
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  if (!args.more()) {
    out.bulks(category_names);
    return {};
  }
  const uint32_t category = category_named(args.peek());
  if (category == 0) return fail("ERR Unknown category '{}'", args.peek().substr(0, 128));
  std::vector<std::string_view> names;
  for (const Command& command : all_commands()) {
    if (command.all_categories() & category && client.server().service().serves(command)) {
      names.push_back(command.name);
    }
  }
  out.bulks(names);
  return {};
}

Status generate_password(Client& /*client*/, Arguments args, Reply& out) {
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  const int64_t bits = args.more() ? TRY(args.integer()) : 256;
  if (bits <= 0 || bits > 4096) {
    return Error(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive "
        "number up to 4096");
  }
  out.bulk(random_hex((bits + 3) / 4));
  return {};
}

Status dry_run(Client& client, Arguments args, Reply& out) {
  const std::shared_ptr<User> user = client.server().users().find(args.next());
  if (!user) return fail("ERR User '{}' not found", args[2]);
  const Request request = Request::of(args.rest());
  const Command& command = *request.command;
  if (command.id == unknown_command_id || (command.subcommands > 0 && request.args.size() > 1)) {
    return fail("ERR Command '{}' not found", args[3]);
  }
  if (!command.accepts(request.args.size())) return Error(arity_error(command));
  if (const auto denial = user->permissions()->check(request); !denial) {
    out.ok();
  } else if (denial->reason == Denial::Reason::command) {
    out.bulk(fmt::format("This user has no permissions to run the '{}' command", denial->object));
  } else {
    out.bulk(fmt::format("This user has no permissions to access the '{}' {}", denial->object,
                         denial->reason == Denial::Reason::key ? "key" : "channel"));
  }
  return {};
}

Status show_log(Client& client, Arguments args, Reply& out) {
  constexpr std::array reasons{"command", "key", "channel", "auth"};
  DenialLog& denials = client.server().users().denials();
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  if (args.take("reset")) {
    denials.clear();
    out.ok();
    return {};
  }
  const int64_t count = args.more() ? TRY(args.integer()) : 10;
  auto entries = denials.entries();
  entries.resize(std::clamp<int64_t>(count, 0, std::ssize(entries)));
  out.array(entries.size());
  for (const DenialLog::Entry& entry : entries) {
    out.map(7);
    out.bulk("count");
    out.integer(entry.count);
    for (const std::string_view word : std::initializer_list<std::string_view>{
             "reason", reasons.at(static_cast<size_t>(entry.denial.reason)), "context",
             entry.context, "object", entry.denial.object, "username", entry.user, "age-seconds"}) {
      out.bulk(word);
    }
    out.real(std::chrono::duration<double>(Clock::now() - entry.time).count());
    out.bulk("client-info");
    out.bulk(entry.client);
  }
  return {};
}

Status load_or_save(Client& client, Arguments args, Reply& out) {
  Users& users = client.server().users();
  if (users.file.empty()) {
    return Error("ERR This instance is not configured to use an ACL file: set aclfile");
  }
  TRY(as_command_error(is_word(args[1], "load") ? users.load() : users.save()));
  close_clients_of_removed_users(client);
  out.ok();
  return {};
}

}  // namespace

std::span<const SessionBinding> acl_commands() {
  static constexpr SessionBinding bindings[] = {
      {"acl|setuser", set_user}, {"acl|deluser", delete_users},      {"acl|getuser", get_user},
      {"acl|list", list_rules},  {"acl|users", list_names},          {"acl|whoami", who_am_i},
      {"acl|cat", categories},   {"acl|genpass", generate_password}, {"acl|dryrun", dry_run},
      {"acl|log", show_log},     {"acl|load", load_or_save},         {"acl|save", load_or_save}};
  return bindings;
}

}  // namespace seawall::wire
