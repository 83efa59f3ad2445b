#include "proxy/config/section.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "proxy/config/nearest.h"
#include "wire/log.h"

namespace seawall::proxy {
namespace {

constexpr size_t max_mistakes_shown = 20;

bool is_among(std::string_view name, Section::Names names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

Result<std::string> expand_environment(std::string_view text) {
  std::string expanded;
  for (size_t open = 0; (open = text.find("${")) != std::string_view::npos;) {
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) return Error("a ${ has no closing }");
    const std::string name(text.substr(open + 2, close - open - 2));
    const char* value = std::getenv(name.c_str());
    if (!value) return fail("the environment variable {} is not set", name);
    expanded.append(text.substr(0, open)).append(value);
    text.remove_prefix(close + 1);
  }
  return expanded.append(text);
}

Result<std::string> directive_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return expand_environment(text->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "yes" : "no";
  if (const auto* integer = node.as_integer()) return fmt::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  if (!node.is_array()) return Error("must be a string, a number, a boolean or an array of them");
  std::vector<std::string> words;
  for (const toml::node& item : *node.as_array()) {
    std::string word = TRY(directive_text(item));
    words.push_back(std::move(word));
  }
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace

Status Source::verdict() const {
  if (mistakes_by_line.empty()) return {};
  std::vector<std::string> lines;
  for (const auto& [line, cause] : mistakes_by_line) {
    if (lines.size() == max_mistakes_shown) {
      lines.push_back(fmt::format("... and {} more", mistakes_by_line.size() - lines.size()));
      break;
    }
    lines.push_back(fmt::format("{}:{}: {}", file.string(), line, cause));
  }
  return fail("{}", fmt::join(lines, "\n"));
}

void Section::allow(Names known) const {
  const std::vector<std::string_view> names(known);
  for (const std::string_view name : known) source_->allowed_keys.insert(full_name(name));
  for (const std::string& key : keys()) {
    if (is_among(key, known)) continue;
    refuse(key, fmt::format(R"(unknown key; the nearest valid one is "{}")", nearest(key, names)));
  }
}

void Section::require(std::string_view key) const {
  if (!has(key)) refuse(key, "this key is required");
}

void Section::refuse(std::string_view key, std::string_view cause) const {
  source_->mistakes_by_line.emplace(line(key), fmt::format("{}: {}", full_name(key), cause));
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> names;
  for (const auto& entry : *table_) names.emplace_back(entry.first.str());
  return names;
}

size_t Section::line(std::string_view key) const {
  const toml::node* node = table_->get(key);
  return std::max<size_t>((node ? node : table_)->source().begin.line, 1);
}

std::string Section::place(std::string_view key) const {
  return fmt::format("{}:{}", source_->file.string(), line(key));
}

std::string Section::full_name(std::string_view key) const {
  return fmt::format("{}{}{}", name_, name_.empty() || key.empty() ? "" : ".", key);
}

const toml::node* Section::find(std::string_view key, bool fits, std::string_view wanted) const {
  const toml::node* node = table_->get(key);
  if (!node || fits) return node;
  std::ostringstream found;
  found << node->type();
  refuse(key, fmt::format("wrong type: expected {}, found {}", wanted, found.str()));
  return nullptr;
}

std::optional<std::string> Section::text(std::string_view key) const {
  const toml::node* node = find(key, (*table_)[key].is_string(), "a string");
  return node ? accept(key, expand_environment(node->as_string()->get())) : std::nullopt;
}

std::optional<std::string> Section::filled_text(std::string_view key) const {
  auto value = text(key);
  if (!value || !value->empty()) return value;
  refuse(key, "must not be empty");
  return std::nullopt;
}

std::vector<std::string> Section::texts(std::string_view key) const {
  std::vector<std::string> values;
  const auto take = [&](const toml::node& item) {
    const auto value = accept(key, expand_environment(item.as_string()->get()));
    if (value) values.push_back(*value);
  };
  const toml::array* array = (*table_)[key].as_array();
  const bool fits =
      array ? array->empty() || array->is_homogeneous<std::string>() : (*table_)[key].is_string();
  const toml::node* node = find(key, fits, "a string or an array of strings");
  if (!node) return values;
  if (array && array->empty()) refuse(key, "needs at least one entry");
  array ? void(std::for_each(array->begin(), array->end(), take)) : take(*node);
  return values;
}

std::optional<std::string> Section::choice(std::string_view key, Names known) const {
  auto value = text(key);
  if (!value || is_among(*value, known)) return value;
  refuse(key,
         fmt::format(R"({} is not one of "{}")", log::quoted(*value), fmt::join(known, R"(", ")")));
  return std::nullopt;
}

std::optional<bool> Section::flag(std::string_view key) const {
  const toml::node* node = find(key, (*table_)[key].is_boolean(), "a boolean (true or false)");
  return node ? node->value<bool>() : std::nullopt;
}

std::optional<int64_t> Section::integer(std::string_view key, int64_t least, int64_t most) const {
  const toml::node* node = find(key, (*table_)[key].is_integer(), "an integer");
  if (!node) return std::nullopt;
  const int64_t value = node->as_integer()->get();
  if (value >= least && value <= most) return value;
  refuse(key, fmt::format("must be from {} to {}, not {}", least, most, value));
  return std::nullopt;
}

std::optional<double> Section::number(std::string_view key, double least, double most) const {
  const toml::node* node = find(key, (*table_)[key].is_number(), "a number");
  if (!node) return std::nullopt;
  const auto value = node->value<double>();
  if (value && *value >= least && *value <= most) return value;
  refuse(key, fmt::format("must be from {} to {}", least, most));
  return std::nullopt;
}

std::optional<Millis> Section::duration(std::string_view key, Millis least) const {
  if (!find(key, (*table_)[key].is_string(), R"(a duration string, such as "2s")")) return {};
  const auto written = text(key);
  const auto value = written ? accept(key, parse_duration(*written)) : std::nullopt;
  if (!value || *value >= least) return value;
  refuse(key, fmt::format("must be at least {}", format_duration(least)));
  return std::nullopt;
}

std::optional<std::filesystem::path> Section::file(std::string_view key) const {
  const auto written = filled_text(key);
  if (!written) return std::nullopt;
  std::filesystem::path path = (source_->folder() / *written).lexically_normal();
  std::ifstream stream(path);
  if (stream.peek(); stream.is_open() && !stream.bad()) return path;
  refuse(key, fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return std::nullopt;
}

std::optional<std::string> Section::directive(std::string_view key) const {
  return accept(key, directive_text(*table_->get(key)));
}

std::optional<Section> Section::section(std::string_view key) const {
  const toml::node* node = find(key, has_table(key), "a table");
  if (!node) return std::nullopt;
  return Section(*source_, *node->as_table(), full_name(key));
}

std::vector<Section> Section::sections(std::string_view key) const {
  const toml::array* array = (*table_)[key].as_array();
  const bool fits = array && (array->empty() || array->is_array_of_tables());
  std::vector<Section> found;
  if (!find(key, fits, fmt::format("an array of tables, each under [[{}]]", key))) return found;
  for (const toml::node& item : *array) {
    found.emplace_back(*source_, *item.as_table(), full_name(key));
  }
  return found;
}

}  // namespace seawall::proxy
