// A redis.conf or a sentinel.conf.

#include "backend/config/config_file.h"
#include "backend/config/directive.h"
#include "backend/sentinel/sentinel.h"
#include "backend/sentinel/setup.h"
#include "tests/fuzz/target.h"
#include "wire/acl/permissions.h"
#include "wire/files.h"
#include "wire/text.h"

namespace seawall::fuzz {
namespace {

using namespace backend;
using sentinel::Millis;

/// Enough for a sentinel that never starts.
class EmptyWorld final : public sentinel::World {
  Millis now() override { return 0; }
  void wake_at(Millis /*time*/) override {}
  Millis random_below(Millis /*bound*/) override { return 0; }
  std::unique_ptr<sentinel::Link> connect(const sentinel::Address& /*to*/) override { return {}; }
  std::optional<std::string> resolve(const std::string& /*name*/, bool /*wait*/) override {
    return "10.0.0.1";
  }
  Status save(const std::vector<sentinel::Words>& /*directives*/) override { return {}; }
  void announce(std::string_view /*event*/, std::string_view /*text*/) override {}
  void run_script(sentinel::Words /*command*/) override {}
};

bool names_a_file(const std::string& line) {
  return std::ranges::any_of(wire::split_words(line).value_or(sentinel::Words()), [](auto& word) {
    return wire::is_word(word, "include") || wire::lower(word).ends_with("-script");
  });
}

std::string line_for(const Directive& directive, const Config& config) {
  return fmt::format("{} {}\n", directive.name,
                     spelled(directive.access.get(config), directive.access.is_list));
}

void write_settings_back(const Config& config) {
  static const Config defaults;
  for (const Directive& directive : all_directives()) {
    if (directive.access.get(config) == directive.access.get(defaults)) continue;
    const std::string line = line_for(directive, config);
    Config again;
    require_ok(read_config_file(again, as_file(line)), "a written setting can be read");
    require(line_for(directive, again) == line, "a written setting keeps its value: " + line);
  }
}

void write_user_back(const std::vector<std::string>& words) {
  wire::Permissions user(false);
  if (!user.apply(std::vector<std::string_view>(words.begin() + 1, words.end())).ok()) return;
  const std::string rules = user.describe();
  require_ok(wire::Permissions(false).apply(wire::split(rules, " ")), "written rules can be read");
}

/// The file as a sentinel writes it once it has started.
Result<std::string> rewritten(std::string_view text) {
  const std::string path = as_file(text);
  const std::string_view command_line[] = {path};
  EmptyWorld world;
  sentinel::Sentinel state(world);
  TRY(restore(state, TRY(sentinel::read_setup(command_line)).directives));
  if (state.id.empty()) state.id.assign(40, 'a');
  return sentinel::with_directives(TRY(wire::read_lines(path)), directives_of(state));
}

}  // namespace

void run(std::string_view input) {
  const std::string path = as_file(input);
  if (std::ranges::any_of(*wire::read_lines(path), names_a_file)) return;
  if (Config config; read_config_file(config, path).ok()) {
    write_settings_back(config);
    for (const auto& user : config.users) write_user_back(user);
  } else if (const Result<std::string> text = rewritten(input); text.ok()) {
    require_ok(rewritten(*text), "a sentinel can read the file that it wrote");
  }
}

std::vector<std::string> seeds() {
  const std::string monitor = "sentinel monitor m 10.0.0.1 1 2\n";
  std::vector<std::string> all{
      "\xEF\xBB\xBF# note\r\nMAXMEMORY 1gb\r\nsave 1 2\nsave \"\"\nreplicaof ::1 1\n",
      "user a on >\"p\\x41\" ~a* %R~b &c* +@read -get +config|get (+set ~k) allchannels\n",
      monitor + "sentinel known-replica m ::1 2\nsentinel rename-command m a b\n" +
          "sentinel known-sentinel m ::2 3 " + std::string(40, 'b') +
          "\nsentinel current-epoch 1\nsentinel config-epoch m 2\nsentinel leader-epoch m 3\n"};
  for (const Directive& directive : all_directives()) all.push_back(line_for(directive, {}));
  for (const auto& option : sentinel::sentinel_options()) {
    all.push_back(fmt::format("sentinel {} {}\n", option.name, spelled(option.get({}))) + monitor);
  }
  for (const auto& option : sentinel::group_options()) {
    all.push_back(monitor +
                  fmt::format("sentinel {} m {}\n", option.name, spelled(option.get({}))));
  }
  return all;
}

}  // namespace seawall::fuzz
