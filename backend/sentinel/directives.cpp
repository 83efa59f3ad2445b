#include "backend/sentinel/directives.h"

#include <algorithm>

#include "backend/config/config_file.h"
#include "backend/sentinel/sentinel.h"
#include "wire/log.h"
#include "wire/numbers.h"

namespace seawall::backend::sentinel {
namespace {

bool is_global(std::string_view name) {
  return name == "myid" || name == "current-epoch" || find_option(sentinel_options(), name);
}

/// How many words it has; 0 if there is no such directive.
size_t size_of(std::string_view name) {
  if (is_global(name)) return 2;
  if (name == "monitor" || name == "known-sentinel") return 5;
  if (name == "known-replica" || name == "rename-command") return 4;
  const bool is_option = name != "quorum" && find_option(group_options(), name);
  return is_option || name == "config-epoch" || name == "leader-epoch" ? 3 : 0;
}

void normalise(std::string& name) {
  name = wire::is_word(name, "known-slave") ? "known-replica" : wire::lower(name);
}

/// The words that tell what it is about, without its value.
Words subject_of(Words words) {
  normalise(words[0]);
  const size_t size = is_global(words[0])              ? 1
                      : words[0].starts_with("known-") ? 4
                      : words[0] == "rename-command"   ? 3
                                                       : 2;
  words.resize(size);
  if (words[0] == "rename-command") words[2] = wire::upper(words[2]);
  return words;
}

Result<int64_t> epoch_in(Sentinel& sentinel, std::string_view text) {
  const auto epoch = parse_epoch(text);
  if (!epoch) return Error("it takes a number that is not negative");
  sentinel.restore_epoch(*epoch);
  return *epoch;
}

Result<Address> address_in(const Sentinel& sentinel, const Words& words) {
  const std::string& host = words[2];
  const auto port = parse_port(words[3]);
  if (!port) return Error("it takes a port from 1 to 65535");
  if (auto address = sentinel.locate(host, *port, true)) return std::move(*address);
  if (!sentinel.options.resolve_hostnames) {
    return fail("{} is no IP address, and resolve-hostnames is off", log::quoted(host));
  }
  // A sentinel that has run before must start while a machine, and so its name, is gone.
  if (sentinel.id.empty()) return fail("cannot resolve {}", log::quoted(host));
  return Address{host, host, *port};
}

Status apply_global(Sentinel& sentinel, const Words& words) {
  if (words[0] == "myid") {
    if (!is_id(words[1])) return fail("it takes {} characters", id_size);
    sentinel.id = words[1];
  } else if (words[0] == "current-epoch") {
    TRY(epoch_in(sentinel, words[1]));
  } else {
    TRY(find_option(sentinel_options(), words[0])->set(sentinel.options, words[1]));
  }
  return check(sentinel.options);
}

Status apply_to_group(Sentinel& sentinel, Group& group, const Words& words) {
  const std::string& name = words[0];
  if (name == "config-epoch") {
    group.config_epoch = TRY(epoch_in(sentinel, words[2]));
  } else if (name == "leader-epoch") {
    group.election.vote.epoch = TRY(epoch_in(sentinel, words[2]));
  } else if (name == "known-replica") {
    group.meet_node(TRY(address_in(sentinel, words)));
  } else if (name == "known-sentinel") {
    // Redis 6 writes port 0 for a sentinel whose address another has taken.
    if (words[3] == "0") return {};
    if (!is_id(words[4])) return fail("its id must have {} characters", id_size);
    if (words[4] != sentinel.id) group.meet_fellow(TRY(address_in(sentinel, words)), words[4]);
  } else if (name == "rename-command") {
    rename_command(group.options, words[2], words[3]);
  } else {
    const GroupOptions old = group.options;
    TRY(find_option(group_options(), name)->set(group.options, words[2]));
    return check_scripts(old, group.options);
  }
  return {};
}

Status apply(Sentinel& sentinel, const GivenDirective& directive) {
  const Words& words = directive.words;
  const size_t size = size_of(words[0]);
  if (size == 0) return Error("there is no such directive");
  if (words.size() != size) return fail("it takes {} values, not {}", size - 1, words.size() - 1);
  if (is_global(words[0])) return apply_global(sentinel, words);
  const auto found = sentinel.groups().find(words[1]);
  if (words[0] != "monitor") {
    if (found != sentinel.groups().end()) return apply_to_group(sentinel, found->second, words);
    return fail("no `sentinel monitor` line names {}", log::quoted(words[1]));
  }
  // The main file has where the primary is now; the other place has where it was at first.
  if (found != sentinel.groups().end() && !directive.is_in_main_file) return {};
  TRY(sentinel.monitor(words[1], TRY(address_in(sentinel, words)),
                       wire::parse_integer(words[4]).value_or(0)));
  return {};
}

void add_group(std::vector<Words>& all, const Sentinel& sentinel, const Group& group) {
  const auto add_at = [&](const char* name, const Address& address) -> Words& {
    return all.emplace_back(Words{name, group.name,
                                  sentinel.options.resolve_hostnames ? address.host : address.ip,
                                  std::to_string(address.port)});
  };
  add_at("monitor", group.primary().address).push_back(std::to_string(group.options.quorum));
  for (const auto& option : group_options()) {
    std::string value = option.get(group.options);
    if (option.name == "quorum" || value == option.get({})) continue;
    all.push_back({std::string(option.name), group.name, std::move(value)});
  }
  for (const auto& [from, to] : group.options.renamed) {
    all.push_back({"rename-command", group.name, from, to});
  }
  all.push_back({"config-epoch", group.name, std::to_string(group.config_epoch)});
  all.push_back({"leader-epoch", group.name, std::to_string(group.election.vote.epoch)});
  for (const auto& node : group.nodes()) {
    if (!node->is_primary()) add_at("known-replica", node->address);
  }
  for (const auto& fellow : group.fellows()) {
    add_at("known-sentinel", fellow->address).push_back(fellow->id);
  }
}

std::string line_for(const Words& directive) {
  std::string line = "sentinel";
  for (const std::string& word : directive) line += " " + spelled(word);
  return line + "\n";
}

/// Whether it is about something that is still there, and gives that the default value.
bool states_default(const Words& words, const std::map<Words, const Words*>& directives) {
  const auto* global = find_option(sentinel_options(), words[0]);
  if (global && words.size() == 2) return wire::lower(words[1]) == global->get({});
  const auto* option = find_option(group_options(), words[0]);
  return option && words.size() == 3 && words[2] == option->get({}) &&
         directives.contains({"monitor", words[1]});
}

}  // namespace

Status restore(Sentinel& sentinel, std::vector<GivenDirective> directives) {
  for (GivenDirective& directive : directives) normalise(directive.words[0]);
  const auto turn = [](const GivenDirective& directive) {
    const std::string& name = directive.words[0];
    if (name == "monitor") return std::pair(1, !directive.is_in_main_file);
    return std::pair(is_global(name) ? 0 : 2, directive.is_in_main_file);
  };
  std::stable_sort(directives.begin(), directives.end(),
                   [&](const auto& one, const auto& other) { return turn(one) < turn(other); });
  for (const GivenDirective& directive : directives) {
    const Status status = apply(sentinel, directive);
    if (status.ok()) continue;
    return fail("{}: sentinel {}: {}", directive.origin, spelled(directive.words[0]),
                status.message());
  }
  return {};
}

std::vector<Words> directives_of(const Sentinel& sentinel) {
  std::vector<Words> all{{"myid", sentinel.id}};
  for (const auto& option : sentinel_options()) {
    std::string value = option.get(sentinel.options);
    if (value != option.get({})) all.push_back({std::string(option.name), std::move(value)});
  }
  for (const auto& [name, group] : sentinel.groups()) add_group(all, sentinel, group);
  all.push_back({"current-epoch", std::to_string(sentinel.current_epoch())});
  return all;
}

std::string with_directives(const std::vector<std::string>& lines,
                            const std::vector<Words>& directives) {
  // Null once written.
  std::map<Words, const Words*> by_subject;
  for (const Words& directive : directives) by_subject[subject_of(directive)] = &directive;
  std::string text;
  const auto write_once = [&text](const Words*& directive) {
    if (directive) text += line_for(*std::exchange(directive, nullptr));
  };
  for (const std::string& line : lines) {
    Words words = wire::split_words(line).value_or(Words());
    if (words.size() < 2 || !wire::is_word(words[0], "sentinel")) {
      text += line + "\n";
      continue;
    }
    words.erase(words.begin());
    if (const auto found = by_subject.find(subject_of(words)); found != by_subject.end()) {
      write_once(found->second);
    } else if (states_default(words, by_subject)) {
      text += line + "\n";
    }
  }
  for (const Words& directive : directives) write_once(by_subject[subject_of(directive)]);
  return text;
}

}  // namespace seawall::backend::sentinel
