#include "proxy/config/config.h"

#include <cstring>
#include <fstream>

#include "proxy/config/backend_reader.h"
#include "proxy/config/gateway_reader.h"
#include "proxy/config/keys.h"
#include "proxy/config/rule_reader.h"
#include "proxy/config/section.h"

namespace seawall::proxy {
namespace {

constexpr size_t max_file_bytes = size_t{16} << 20;

OriginOptions read_origin(const Section& section, std::string name, const Config& config) {
  section.allow({"url", "max_queries", "timeout", "ca"});
  section.require("url");
  OriginOptions origin{.name = std::move(name), .folder = config.folder};
  origin.max_queries = section.integer("max_queries", 1, 1024).value_or(origin.max_queries);
  origin.timeout = section.duration("timeout").value_or(origin.timeout);
  origin.ca = section.file("ca").value_or("");
  if (const auto url = section.filled_text("url")) {
    origin.url = *url;
    if (section.has("ca") && (url->starts_with("sqlite:") || url->starts_with("http:"))) {
      section.refuse("ca", "this URL is not reached over TLS");
    }
    if (const Status status = check_origin_url(*url); !status.ok()) {
      section.refuse("url", status.message());
    }
  }
  return origin;
}

Config read_config(const Section& root, std::filesystem::path folder) {
  Config config{.folder = std::move(folder)};
  root.allow({"gateway", "admin", "log", "backend", "origin", "rule"});
  if (const auto gateway = root.section("gateway")) read_gateway(*gateway, config);
  if (const auto admin = root.section("admin")) read_admin(*admin, config);
  if (const auto log = root.section("log")) read_log(*log, config);
  if (const auto backend = root.section("backend")) read_backend(*backend, config);
  if (const auto origins = root.section("origin")) {
    for (const std::string& name : origins->keys()) {
      if (!origins->has_table(name)) {
        origins->refuse(name, "an origin is a table with a name, as in [origin.shop]");
        continue;
      }
      config.origins.push_back(read_origin(*origins->section(name), name, config));
    }
  }
  for (const Section& rule : root.sections("rule")) {
    config.rules.push_back(read_rule(rule, config.origins));
    read_rule_backend(rule, config.backend, config.rules.back());
  }
  return config;
}

}  // namespace

Result<Config> parse_config(std::string_view text, const std::filesystem::path& file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return fail("{}:1: the file is UTF-16; TOML must be saved as UTF-8", file.string());
  }
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return fail("{}:{}: {}", file.string(), error.source().begin.line, error.description());
  }
  Source source{file};
  Config config = read_config(Section(source, table, ""), source.folder());
  TRY(source.verdict());
  config.file = std::filesystem::absolute(file);
  return config;
}

std::set<std::string> keys_allowed_in(std::string_view text) {
  Source source{"."};
  read_config(Section(source, toml::parse(text), ""), source.folder());
  return source.allowed_keys;
}

Result<Config> load_config(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  for (char block[4096]; stream.read(block, sizeof block).gcount() > 0;) {
    text.append(block, stream.gcount());
    if (text.size() > max_file_bytes) {
      return fail("{}: a configuration file may have {} MB at most", file.string(),
                  max_file_bytes >> 20);
    }
  }
  if (!stream.eof()) return fail("cannot read {}: {}", file.string(), std::strerror(errno));
  return parse_config(text, file);
}

}  // namespace seawall::proxy
