// COMMAND and its subcommands: the command table, as clients read it.

#include <algorithm>
#include <bit>

#include "wire/acl/selector.h"
#include "wire/commands/keys.h"
#include "wire/glob.h"
#include "wire/session/client.h"
#include "wire/session/handlers.h"
#include "wire/session/server.h"

namespace seawall::wire {
namespace {

using Find = KeySpec::Find;
using Commands = std::vector<const Command*>;

/// More than the table has, so only a request that repeats itself is refused.
constexpr size_t max_names = 1024;
constexpr size_t max_filter_size = 1024;

// In the order of the bits.
constexpr std::array<std::string_view, 18> flag_names{
    "write",    "readonly",     "denyoom",           "admin",
    "pubsub",   "noscript",     "blocking",          "loading",
    "stale",    "skip_monitor", "skip_slowlog",      "asking",
    "fast",     "no_auth",      "no_mandatory_keys", "no_async_loading",
    "no_multi", "allow_busy"};
constexpr std::array<std::string_view, 9> key_use_names{
    "RO", "RW", "OW", "RM", "access", "update", "insert", "delete", "not_key"};

void write_bits(Reply& out, uint32_t bits, Args names, std::string_view prefix = {},
                std::string_view extra = {}) {
  bits &= (1U << names.size()) - 1;
  out.set(std::popcount(bits) + !extra.empty());
  for (; bits; bits &= bits - 1) {
    out.status(fmt::format("{}{}", prefix, names[std::countr_zero(bits)]));
  }
  if (!extra.empty()) out.status(extra);
}

Commands served(const Client& client, std::span<const Command> commands) {
  Commands found;
  for (const Command& command : commands) {
    if (client.server().service().serves(command)) found.push_back(&command);
  }
  return found;
}

Commands top_level(const Client& client) {
  Commands found = served(client, all_commands());
  std::erase_if(found, [](const Command* command) { return command->is_subcommand(); });
  return found;
}

const Command* served_by_name(const Client& client, std::string_view name) {
  const Command* command = command_named(name);
  return command && client.server().service().serves(*command) ? command : nullptr;
}

void write_search(Reply& out, std::string_view step, std::string_view type,
                  std::initializer_list<std::pair<std::string_view, int>> numbers,
                  std::string_view keyword = {}) {
  out.bulk(step);
  out.map(2);
  for (const std::string_view word : {std::string_view("type"), type, {"spec"}}) out.bulk(word);
  out.map(numbers.size() + !keyword.empty());
  if (!keyword.empty()) {
    out.bulk("keyword");
    out.bulk(keyword);
  }
  for (const auto& [name, number] : numbers) {
    out.bulk(name);
    out.integer(number);
  }
}

void write_key_spec(Reply& out, const KeySpec& spec) {
  out.map(3);
  out.bulk("flags");
  write_bits(out, spec.use, key_use_names);
  if (spec.find == Find::streams) {
    write_search(out, "begin_search", "keyword", {{"startfrom", spec.first}}, "STREAMS");
    write_search(out, "find_keys", "range", {{"lastkey", -1}, {"keystep", 1}, {"limit", 2}});
  } else if (spec.find == Find::counted) {
    write_search(out, "begin_search", "index", {{"index", spec.first}});
    write_search(out, "find_keys", "keynum", {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", 1}});
  } else if (spec.find == Find::range) {
    const int last = spec.last < 0 ? spec.last : spec.last - spec.first;
    write_search(out, "begin_search", "index", {{"index", spec.first}});
    write_search(out, "find_keys", "range",
                 {{"lastkey", last}, {"keystep", spec.step}, {"limit", 0}});
  } else {
    write_search(out, "begin_search", "unknown", {});
    write_search(out, "find_keys", "unknown", {});
  }
}

void write_info(const Client& client, Reply& out, const Command& command) {
  const auto [first, second] = command.keys;
  const auto moves = [](const KeySpec& spec) { return spec.find > Find::range; };
  out.array(10);
  out.bulk(command.name);
  out.integer(command.arity);
  write_bits(out, command.flags, flag_names, {},
             moves(first) || moves(second) ? "movablekeys" : "");
  const bool fixed = first.find == Find::range || first.find == Find::migrated;
  const KeySpec& last = second.find == Find::range ? second : first;
  out.integer(fixed ? first.first : 0);
  out.integer(!fixed ? 0 : last.find == Find::range ? last.last : last.first);
  out.integer(fixed ? first.step : 0);
  write_bits(out, command.all_categories(), category_names, "@");
  out.set(0);
  out.set(command.has_keys() + (second.find != Find::none));
  for (const KeySpec& spec : command.keys) {
    if (spec.find != Find::none) write_key_spec(out, spec);
  }
  const Commands children = served(client, command.children());
  children.empty() ? out.set(0) : out.array(children.size());
  for (const Command* child : children) write_info(client, out, *child);
}

/// The commands that the arguments name, with null for an unknown one; or else all.
Result<Commands> named_or_all(const Client& client, Arguments args) {
  if (!args.more()) return top_level(client);
  if (args.remaining() > max_names) return fail("ERR at most {} commands may be named", max_names);
  Commands commands;
  while (args.more()) commands.push_back(served_by_name(client, args.next()));
  return commands;
}

Status info(Client& client, Arguments args, Reply& out) {
  const Commands commands = TRY(named_or_all(client, args));
  out.array(commands.size());
  for (const Command* command : commands) {
    command ? write_info(client, out, *command) : out.null();
  }
  return {};
}

std::string_view group_of(const Command& command) {
  constexpr std::pair<uint32_t, std::string_view> groups[] = {
      {category::keyspace, "generic"},
      {category::set | category::list | category::sortedset, "generic"},
      {category::string, "string"},
      {category::hash, "hash"},
      {category::list, "list"},
      {category::set, "set"},
      {category::sortedset, "sorted-set"},
      {category::stream, "stream"},
      {category::bitmap, "bitmap"},
      {category::hyperloglog, "hyperloglog"},
      {category::geo, "geo"},
      {category::pubsub, "pubsub"},
      {category::transaction, "transactions"},
      {category::scripting, "scripting"},
      {category::connection, "connection"}};
  for (const auto& [categories, group] : groups) {
    if ((command.all_categories() & categories) == categories) return group;
  }
  return "server";
}

// redis-cli builds its hints from this, and needs a summary and a group for each command.
void write_docs(const Client& client, Reply& out, const Commands& commands) {
  out.map(commands.size());
  for (const Command* command : commands) {
    const Commands children = served(client, command->children());
    out.bulk(command->name);
    out.map(children.empty() ? 2 : 3);
    out.bulk("summary");
    out.bulk(fmt::format("Takes {}{} argument(s)", command->arity < 0 ? "at least " : "",
                         std::abs(command->arity) - 1 - command->is_subcommand()));
    out.bulk("group");
    out.bulk(group_of(*command));
    if (children.empty()) continue;
    out.bulk("subcommands");
    write_docs(client, out, children);
  }
}

Status docs(Client& client, Arguments args, Reply& out) {
  Commands commands = TRY(named_or_all(client, args));
  std::erase(commands, nullptr);
  write_docs(client, out, commands);
  return {};
}

Status count(Client& client, Arguments /*args*/, Reply& out) {
  out.integer(std::ssize(top_level(client)));
  return {};
}

Status list(Client& client, Arguments args, Reply& out) {
  std::function<bool(const Command&)> wanted = [](const Command&) { return true; };
  if (args.remaining() == 3 && args.take("filterby")) {
    if (args.all().back().size() > max_filter_size) {
      return fail("ERR a filter has at most {} bytes", max_filter_size);
    }
    const std::string operand = lower(args.all().back());
    if (args.take("module")) {
      wanted = [](const Command&) { return false; };
    } else if (args.take("aclcat")) {
      wanted = [=](const Command& row) { return row.all_categories() & category_named(operand); };
    } else if (args.take("pattern")) {
      wanted = [=](const Command& row) { return glob_matches(operand, row.name); };
    }
    args.next();
  }
  TRY(args.end());
  std::vector<std::string_view> names;
  for (const Command* command : served(client, all_commands())) {
    if (wanted(*command)) names.push_back(command->name);
  }
  out.bulks(names);
  return {};
}

Status get_keys(Client& /*client*/, Arguments args, Reply& out) {
  const Request request = Request::of(args.rest());
  const Command& command = *request.command;
  if (command.id == unknown_command_id) return Error("ERR Invalid command specified");
  if (!command.has_keys() || command.keys[0].use == key_use::not_key) {
    return Error("ERR The command has no key arguments");
  }
  if (!command.accepts(request.args.size())) {
    return Error("ERR Invalid number of arguments specified for command");
  }
  const bool with_flags = is_word(args[1], "getkeysandflags");
  const size_t mark = out.mark();
  size_t keys = 0;
  for_each_key(command, request.args, [&](size_t index, uint16_t use) {
    ++keys;
    if (with_flags) out.array(2);
    out.bulk(request.args[index]);
    if (with_flags) write_bits(out, exact_use(command, request.args, use), key_use_names);
  });
  if (keys == 0 && !command.is(flag::no_mandatory_keys)) {
    return Error("ERR Invalid arguments specified for command");
  }
  out.array_at(mark, keys);
  return {};
}

}  // namespace

std::span<const SessionBinding> catalogue_commands() {
  static constexpr SessionBinding bindings[] = {{"command", info},
                                                {"command|info", info},
                                                {"command|docs", docs},
                                                {"command|count", count},
                                                {"command|list", list},
                                                {"command|getkeys", get_keys},
                                                {"command|getkeysandflags", get_keys}};
  return bindings;
}

}  // namespace seawall::wire
