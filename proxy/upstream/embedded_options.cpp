#include "proxy/upstream/embedded_options.h"

#include <algorithm>
#include <array>

#include "backend/config/config_file.h"
#include "backend/config/directive.h"
#include "proxy/config/nearest.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

constexpr auto process_directives = std::to_array<std::string_view>(
    {"aclfile", "bind", "daemonize", "include", "io-threads", "logfile", "pidfile", "port",
     "requirepass", "supervised", "threads", "tls-port", "unixsocket", "unixsocketperm"});

Error unknown_directive(std::string_view name) {
  std::vector<std::string_view> names;
  for (const backend::Directive& known : backend::all_directives()) names.push_back(known.name);
  return fail(R"(unknown directive; the nearest valid one is "{}")", nearest(name, names));
}

Status apply(backend::Config& options, const Directive& directive) {
  const std::string name = wire::lower(directive.name);
  if (std::count(process_directives.begin(), process_directives.end(), name) > 0) {
    return Error("this directive is about the process, which [gateway] configures");
  }
  if (name == "cluster-enabled" && !wire::is_word(directive.value, "no")) {
    return Error(
        R"(the embedded backend does not join a cluster: run seawall-node, and set kind = "cluster")");
  }
  const backend::Directive* known = backend::find_directive(name);
  if (known) return known->access.set(options, directive.value);
  if (name != "user") return unknown_directive(name);
  const auto words = wire::split_words(name + " " + directive.value);
  if (!words) return Error("a quote is left open");
  return backend::apply_directive(options,
                                  std::vector<std::string_view>(words->begin(), words->end()));
}

}  // namespace

Result<backend::Config> engine_config(const Config& config) {
  backend::Config options;
  for (const Directive& directive : config.backend_options) {
    if (const Status status = apply(options, directive); !status.ok()) {
      return fail("{}: backend.options.{}: {}", directive.place, directive.name, status.message());
    }
  }
  for (const RuleConfig& rule : config.rules) {
    if (rule.db < options.databases) continue;
    return fail("{}: rule.db: the backend has only databases 0 to {}", rule.place,
                options.databases - 1);
  }
  const auto tcp = std::find_if(config.listen.begin(), config.listen.end(),
                                [](const Address& address) { return !address.is_unix(); });
  if (tcp != config.listen.end()) options.bind = {tcp->host};
  options.port = tcp == config.listen.end() ? 0 : tcp->port;
  options.threads = static_cast<int64_t>(config.threads);
  if (!config.aclfile.empty() && !options.users.empty()) {
    return Error("users are given both in backend.options and in gateway.aclfile: use one");
  }
  options.dir = options.dir.empty() ? std::filesystem::current_path() : config.folder / options.dir;
  if (std::error_code ignored; !std::filesystem::is_directory(options.dir, ignored)) {
    return fail("backend.options.dir: {} is not a folder", options.dir);
  }
  return options;
}

}  // namespace seawall::proxy
