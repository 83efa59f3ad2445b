#include <CLI/CLI.hpp>
#include <csignal>

#include "proxy/config/explain.h"
#include "proxy/gateway.h"
#include "wire/log.h"
#include "wire/log_format.h"
#include "wire/process.h"
#include "wire/version.h"

namespace seawall::proxy {
namespace {

Result<Config> checked_config(const std::string& file) {
  Config config = TRY(load_config(file));
  TRY(Gateway::check(config));
  return config;
}

/// Returns only if the gateway cannot start.
Status serve(Config config) {
  const auto gateway = TRY(Gateway::start(std::move(config)));
  do {
    while (wire::wait_for_signal() == SIGHUP) gateway->reload([](const auto& /*outcome*/) {});
  } while (!gateway->drain());
  log::info("Shutting down");
  gateway->stop();
  log::stop();
  // Freeing a large store entry by entry would only delay the exit.
  std::quick_exit(0);
}

Status run(const std::optional<std::string>& file) {
  Config config = file ? TRY(checked_config(*file)) : Config();
  wire::prepare_process();
  if (config.log.json) log::set_format(log::Format::json);
  TRY(log::start());
  Status served = serve(std::move(config));
  log::stop();
  return served;
}

Status check(const std::string& file) {
  const Config config = TRY(checked_config(file));
  fmt::print("{} is valid (rules: {}, origins: {})\n", file, config.rules.size(),
             config.origins.size());
  return {};
}

Status explain_key(const std::string& file, int db, const std::string& key) {
  fmt::print("{}", explain(TRY(load_config(file)), db, key));
  return {};
}

int run_command_line(int argc, char** argv) {
  CLI::App app("A Redis endpoint that keeps the database behind the cache alive.", "seawall");
  app.set_version_flag("--version", fmt::format("seawall {}", wire::seawall_version()));
  app.require_subcommand(0, 1);
  std::string file;
  std::string key;
  int db = 0;
  CLI::Option* given = app.add_option(
      "FILE", file, "The TOML file; without one, a plain endpoint on 127.0.0.1:7379");
  CLI::App* checking = app.add_subcommand("check", "Validate a file; exit 0 or 1")->excludes(given);
  checking->add_option("FILE", file, "The TOML file")->required();
  CLI::App* explaining =
      app.add_subcommand("explain", "Say which rule takes a key, and what it would do")
          ->excludes(given);
  explaining->add_option("FILE", file, "The TOML file")->required();
  explaining->add_option("KEY", key, "The key")->required();
  explaining->add_option("--db", db, "The key's database (0)");
  CLI11_PARSE(app, argc, argv);

  const Status status = *checking     ? check(file)
                        : *explaining ? explain_key(file, db, key)
                                      : run(*given ? std::optional(file) : std::nullopt);
  if (!status.ok()) fmt::print(stderr, "{}\n", status.message());
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace seawall::proxy

int main(int argc, char** argv) { return seawall::proxy::run_command_line(argc, argv); }
