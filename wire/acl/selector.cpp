#include "wire/acl/selector.h"

#include <fmt/format.h>

#include <algorithm>

#include "wire/commands/keys.h"
#include "wire/commands/table.h"
#include "wire/glob.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

Error bad_rule() { return Error("Syntax error"); }

Error unknown_name() { return Error("Unknown command or category name in ACL"); }

bool has_blank(std::string_view glob) {
  return glob.find_first_of(std::string_view(" \t\r\n\v\f\0", 7)) != std::string_view::npos;
}

/// The channels that a request publishes or subscribes to. Leaving one is always allowed.
Args channels_of(const Request& request) {
  switch (request.command->id) {
    case command_id("publish"):
    case command_id("spublish"): return request.args.subspan(1, 1);
    case command_id("subscribe"):
    case command_id("ssubscribe"):
    case command_id("psubscribe"): return request.args.subspan(1);
    default: return {};
  }
}

}  // namespace

uint32_t category_named(std::string_view name) {
  for (size_t bit = 0; bit < category_names.size(); ++bit) {
    if (is_word(name, category_names[bit])) return 1U << bit;
  }
  return 0;
}

Selector::Selector(bool all_channels) : commands_(all_commands().size()) {
  if (all_channels) channels_ = {"*"};
}

Status Selector::apply(std::string_view rule) {
  if (is_word(rule, "allcommands")) return apply_command_rule("+@all");
  if (is_word(rule, "nocommands")) return apply_command_rule("-@all");
  if (is_word(rule, "allkeys") || rule == "~*") {
    keys_ = {{"*"}};
  } else if (is_word(rule, "allchannels") || rule == "&*") {
    channels_ = {"*"};
  } else if (is_word(rule, "resetkeys")) {
    keys_.clear();
  } else if (is_word(rule, "resetchannels")) {
    channels_.clear();
  } else if (rule.starts_with('~') || rule.starts_with('%')) {
    return add_keys(rule);
  } else if (rule.starts_with('&')) {
    return add_channels(rule.substr(1));
  } else if (rule.starts_with('+') || rule.starts_with('-')) {
    return apply_command_rule(lower(rule));
  } else {
    return bad_rule();
  }
  return {};
}

Status Selector::apply_command_rule(std::string_view rule) {
  const bool allowed = rule.front() == '+';
  const std::string_view name = rule.substr(1);
  if (name == "@all") {
    commands_.assign(commands_.size(), allowed);
    first_arguments_.clear();
    command_rules_.clear();
  } else if (name.starts_with('@')) {
    const uint32_t category = category_named(name.substr(1));
    if (category == 0) return unknown_name();
    for (const Command& command : all_commands().subspan(1)) {
      if (command.all_categories() & category) commands_[command.id] = allowed;
    }
    std::erase_if(first_arguments_, [category](const FirstArgument& first) {
      return all_commands()[first.command].all_categories() & category;
    });
  } else if (const Command* command = command_named(name)) {
    allow(*command, allowed);
    for (const Command& child : command->children()) allow(child, allowed);
  } else {
    const size_t bar = name.rfind('|');
    command = command_named(name.substr(0, bar));
    if (!allowed || !command || command->subcommands > 0) return unknown_name();
    if (command->is_subcommand()) {
      return Error("Allowing first-arg of a subcommand is not supported");
    }
    if (bar + 1 == name.size() || has_blank(name)) return bad_rule();
    first_arguments_.push_back({command->id, std::string(name.substr(bar + 1))});
  }
  std::erase_if(command_rules_, [name](std::string_view old) { return old.substr(1) == name; });
  command_rules_.emplace_back(rule);
  return {};
}

void Selector::allow(const Command& command, bool allowed) {
  commands_[command.id] = allowed;
  std::erase_if(first_arguments_, [&](const auto& first) { return first.command == command.id; });
}

Status Selector::add_keys(std::string_view rule) {
  if (keys_.size() == 1 && describe_keys() == "~*") {
    return Error(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not "
        "have any effect. Try 'resetkeys' to start with an empty list of patterns");
  }
  const size_t tilde = rule.find('~');
  if (tilde == std::string_view::npos || has_blank(rule)) return bad_rule();
  uint8_t access = tilde == 0 ? read_write : 0;
  for (size_t at = 1; at < tilde; ++at) {
    const char letter = to_lower(rule[at]);
    if (letter != 'r' && letter != 'w') return bad_rule();
    access |= letter == 'r' ? read : write;
  }
  if (access == 0) return bad_rule();
  const std::string_view glob = rule.substr(tilde + 1);
  auto same = std::find_if(keys_.begin(), keys_.end(), [&](auto& old) { return old.glob == glob; });
  if (same == keys_.end()) same = keys_.insert(same, {std::string(glob), access});
  same->access |= access;
  return {};
}

Status Selector::add_channels(std::string_view glob) {
  if (channels_.size() == 1 && channels_[0] == "*") {
    return Error(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does "
        "not have any effect. Try 'resetchannels' to start with an empty list of channels");
  }
  if (has_blank(glob)) return bad_rule();
  if (std::count(channels_.begin(), channels_.end(), glob) == 0) channels_.emplace_back(glob);
  return {};
}

std::optional<Denial> Selector::check(const Request& request) const {
  const Command& command = *request.command;
  if (!allows_command(request)) return Denial{Denial::Reason::command, std::string(command.name)};
  std::optional<Denial> denial;
  for_each_key(command, request.args, [&](size_t index, uint16_t use) {
    const std::string_view key = request.args[index];
    if (denial || use == key_use::not_key) return;
    if (allows_key(key, exact_use(command, request.args, use))) return;
    denial = {Denial::Reason::key, std::string(key)};
  });
  for (const std::string_view channel : channels_of(request)) {
    if (allows_channel(channel, command.id == command_id("psubscribe"))) continue;
    return Denial{Denial::Reason::channel, std::string(channel)};
  }
  return denial;
}

bool Selector::allows_command(const Request& request) const {
  const Command& command = *request.command;
  if (commands_[command.id] || command.is(flag::no_auth)) return true;
  return request.args.size() > 1 &&
         std::any_of(first_arguments_.begin(), first_arguments_.end(), [&](const auto& first) {
           return first.command == command.id && is_word(request.args[1], first.word);
         });
}

bool Selector::allows_key(std::string_view key, uint16_t use) const {
  const int needed = (use & key_use::access ? read : 0) |
                     (use & (key_use::insert | key_use::update | key_use::erase) ? write : 0);
  return std::any_of(keys_.begin(), keys_.end(), [&](const KeyPattern& pattern) {
    return (pattern.access & needed) == needed && glob_matches(pattern.glob, key);
  });
}

// A pattern could match more than the rule does, so it has to be the very same.
bool Selector::allows_channel(std::string_view channel, bool is_pattern) const {
  return std::any_of(channels_.begin(), channels_.end(), [&](std::string_view glob) {
    return glob == "*" || (is_pattern ? glob == channel : glob_matches(glob, channel));
  });
}

bool Selector::reads_every_key() const {
  return std::any_of(keys_.begin(), keys_.end(),
                     [](const KeyPattern& keys) { return keys.glob == "*" && keys.access & read; });
}

bool Selector::allows_everything() const { return describe() == "~* &* +@all"; }

std::string Selector::describe_commands() const {
  return fmt::to_string(fmt::join(command_rules_, " "));
}

std::string Selector::describe_keys() const {
  std::vector<std::string> rules;
  rules.reserve(keys_.size());
  for (const auto& [glob, access] : keys_) {
    rules.push_back((access == read ? "%R~" : access == write ? "%W~" : "~") + glob);
  }
  return fmt::to_string(fmt::join(rules, " "));
}

std::string Selector::describe_channels() const {
  return channels_.empty() ? "" : fmt::format("&{}", fmt::join(channels_, " &"));
}

std::string Selector::describe() const {
  const std::string channels = describe_channels();
  std::vector<std::string> parts{describe_keys(), channels == "&*" ? "" : "resetchannels", channels,
                                 describe_commands()};
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, " "));
}

}  // namespace seawall::wire
