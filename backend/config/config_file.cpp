#include "backend/config/config_file.h"

#include <fmt/format.h>
#include <glob.h>

#include <filesystem>
#include <set>

#include "backend/config/directive.h"
#include "wire/acl/users.h"
#include "wire/files.h"
#include "wire/log.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

constexpr int max_include_depth = 16;

/// Where a line stands.
struct Place {
  SentinelLine sentinel_line;
  std::string_view file;
  size_t line = 0;
  int depth = 0;
};

Status read_file(Config& config, const std::string& path, Place place);

Status include(Config& config, std::string_view pattern, const Place& place) {
  if (place.depth > max_include_depth) return Error("includes are nested too deeply");
  const bool has_wildcard = pattern.find_first_of("*?[") != std::string_view::npos;
  glob_t found{};
  ::glob(std::string(pattern).c_str(), has_wildcard ? 0 : GLOB_NOCHECK, nullptr, &found);
  const std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  for (const std::string& path : paths) TRY(read_file(config, path, place));
  return {};
}

Status apply_words(Config& config, wire::Args words, const Place& place) {
  const std::string name = wire::lower(words[0]);
  const wire::Args values = words.subspan(1);
  if (name == "include" && values.size() == 1) return include(config, values[0], place);
  if (name == "user" && !values.empty()) {
    config.users.emplace_back(values.begin(), values.end());
    return {};
  }
  if (name == "sentinel") {
    if (!place.sentinel_line) return Error("`sentinel` directives need the option --sentinel");
    if (!values.empty()) place.sentinel_line(values, place.file, place.line);
    return {};
  }
  if (name == "rename-command") return Error("rename-command: take commands away with an ACL");
  if (name == "loadmodule") return Error("loadmodule: modules cannot be loaded");
  const Directive* directive = find_directive(name);
  if (!directive) return fail("unknown directive {}", log::quoted(name, 40));
  if (values.size() != 1 && !directive->access.is_list) {
    return fail("{} takes one value, not {}", name, values.size());
  }
  std::string value = fmt::to_string(fmt::join(values, " "));
  if (name == "save" && std::exchange(config.save_was_given, true) && !value.empty()) {
    value = directive->access.get(config) + " " + value;
  }
  const Status status = directive->access.set(config, value);
  return status.ok() ? Status() : fail("{}: {}", name, status.message());
}

/// Empty for a blank line or a comment.
Result<std::vector<std::string>> words_of(std::string_view line) {
  const size_t start = line.find_first_not_of(" \t");
  if (start == std::string_view::npos || line[start] == '#') return std::vector<std::string>();
  auto words = wire::split_words(line);
  if (!words) return Error("unbalanced quotes");
  return std::move(*words);
}

Status apply_line(Config& config, std::string_view line, const Place& place) {
  const std::vector<std::string> words = TRY(words_of(line));
  if (words.empty()) return {};
  return apply_words(config, std::vector<std::string_view>(words.begin(), words.end()), place);
}

Status read_file(Config& config, const std::string& path, Place place) {
  place = {place.sentinel_line, path, 0, place.depth + 1};
  for (const std::string& line : TRY(wire::read_lines(path))) {
    ++place.line;
    const Status status = apply_line(config, line, place);
    if (!status.ok()) return fail("{}:{}: {}", path, place.line, status.message());
  }
  return {};
}

std::string line_for(const Directive& directive, const Config& config) {
  return fmt::format("{} {}\n", directive.name,
                     spelled(directive.access.get(config), directive.access.is_list));
}

std::string line_for(const wire::User& user) {
  const std::string rules = user.permissions()->describe();
  std::string line = "user " + spelled(user.name());
  for (const std::string_view rule : wire::split(rules, " ")) line += " " + spelled(rule);
  return line + "\n";
}

}  // namespace

std::string spelled(std::string_view text, bool is_list) {
  const std::string quoted = log::quoted(text, SIZE_MAX);
  // Without quotes, only single blanks between a list's words are read back.
  const bool keeps_blanks = is_list ? text == fmt::to_string(fmt::join(wire::split(text, " "), " "))
                                    : text.find(' ') == text.npos;
  const bool plain = !text.empty() && quoted.size() == text.size() + 2 && keeps_blanks &&
                     text.find('\'') == text.npos;
  return plain ? std::string(text) : quoted;
}

Status apply_directive(Config& config, wire::Args words) { return apply_words(config, words, {}); }

Status read_config_file(Config& config, const std::string& path) {
  return read_file(config, path, {});
}

Result<Config> read_command_line(wire::Args words, Config config,
                                 const SentinelLine& sentinel_line) {
  if (!words.empty() && !words[0].starts_with("--")) {
    const std::string path(words[0] == "-" ? "/dev/stdin" : words[0]);
    TRY(read_file(config, path, {sentinel_line}));
    if (words[0] != "-") config.file = std::filesystem::absolute(path);
    words = words.subspan(1);
  }
  while (!words.empty()) {
    if (!words[0].starts_with("--")) return Error("an option starts with --, as in --port 6379");
    // A name and its value may come as one word, and a value may itself start with dashes.
    std::vector<std::string_view> line = wire::split(words[0].substr(2), " ");
    if (line.empty()) return Error("an option has no name");
    const Directive* directive = find_directive(line[0]);
    const bool needs_value = line.size() == 1 && directive && !directive->access.is_list;
    size_t taken = 1;
    for (; taken < words.size(); ++taken) {
      if (words[taken].starts_with("--") && !(needs_value && taken == 1)) break;
      line.push_back(words[taken]);
    }
    TRY(apply_words(config, line, {sentinel_line}));
    words = words.subspan(taken);
  }
  return config;
}

Status rewrite_config_file(const Config& config, const wire::Users& users) {
  std::string text;
  std::set<const Directive*> written;
  bool has_included = false;
  const auto add_once = [&](const Directive& directive) {
    if (!written.insert(&directive).second) return;
    // In a cluster it is nodes.conf that keeps this.
    if (config.cluster.enabled && directive.name == "replicaof") return;
    // Save points add up, and those of an included file are among the ones written here.
    if (has_included && directive.name == "save") text += "save \"\"\n";
    text += line_for(directive, config);
  };
  for (const std::string& line : TRY(wire::read_lines(config.file))) {
    const auto words = words_of(line);
    const std::string_view name =
        words.ok() && !words->empty() ? words->front() : std::string_view();
    if (const Directive* directive = find_directive(name)) {
      add_once(*directive);
    } else if (!wire::is_word(name, "user")) {
      has_included |= wire::is_word(name, "include");
      text += line + "\n";
    }
  }
  const Config defaults;
  for (const Directive& directive : all_directives()) {
    if (directive.access.get(config) != directive.access.get(defaults)) add_once(directive);
  }
  if (users.file.empty()) {
    for (const auto& user : users.all()) text += line_for(*user);
  }
  return wire::replace_file(config.file, text);
}

}  // namespace seawall::backend
