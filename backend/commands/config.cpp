#include <filesystem>
#include <set>

#include "backend/cluster/cluster.h"
#include "backend/commands/families.h"
#include "backend/commands/scan.h"
#include "backend/config/apply.h"
#include "backend/config/config_file.h"
#include "backend/config/directive.h"
#include "backend/engine/engine.h"
#include "backend/engine/eviction.h"
#include "backend/engine/worker.h"
#include "backend/messaging/tracking.h"

namespace seawall::backend {
namespace {

/// A gateway shows no secret of its file, whatever its backend is.
bool is_hidden(const Config& config, const Directive& directive) {
  return !config.is_node &&
         (directive.name == "masterauth" || directive.name.ends_with("key-file-pass"));
}

Outcome get(Context& ctx, Arguments args, Reply& out) {
  std::map<std::string_view, const Directive*> matches;
  while (args.more()) {
    wire::Glob pattern = TRY(parse_glob(wire::lower(args.next())));
    for (const Directive& directive : all_directives()) {
      for (const std::string_view name : {directive.name, directive.alias}) {
        if (!name.empty() && pattern.matches(name)) matches[name] = &directive;
      }
    }
  }
  out.map(matches.size());
  for (const auto& [name, directive] : matches) {
    out.bulk(name);
    out.bulk(is_hidden(ctx.config, *directive) ? "" : directive->access.get(ctx.config));
  }
  return done;
}

Error set_failed(std::string_view name, std::string_view why) {
  return fail("ERR CONFIG SET failed (possibly related to argument '{}') - {}", name, why);
}

Status check_settable(const Context& ctx, const Directive& directive) {
  if (directive.when == Directive::When::at_start) return Error("can't set immutable config");
  if (directive.when == Directive::When::if_permitted &&
      !permits(ctx.config.enable_protected_configs, ctx.client)) {
    return Error("can't set protected config");
  }
  return {};
}

Status move_listeners(const Context& ctx, const Config& config) {
  const bool new_port = config.port != ctx.config.port;
  const bool new_tls_port = config.tls_port != ctx.config.tls_port;
  if (!new_port && !new_tls_port && config.bind == ctx.config.bind) return {};
  const std::string_view name = new_port ? "port" : new_tls_port ? "tls-port" : "bind";
  if (!config.is_node) return set_failed(name, "the gateway listens where its own file says");
  const Status status = listen_on_tcp(ctx.engine.server(), config);
  if (status.ok()) return {};
  std::ignore = listen_on_tcp(ctx.engine.server(), ctx.config);
  return set_failed(name, "Unable to listen on this port: " + status.message());
}

// Even a name that has not changed is read again, which is how a renewed certificate is taken up.
Status renew_certificates(const Context& ctx, const Config& config,
                          const std::set<const Directive*>& set) {
  const auto about_tls = std::find_if(set.begin(), set.end(), [](const Directive* directive) {
    return directive->name.starts_with("tls-");
  });
  if (about_tls == set.end()) return {};
  Status status = load_certificates(ctx.engine.server(), config);
  if (Cluster* cluster = ctx.engine.cluster(); cluster && status.ok()) {
    status = cluster->bus().load_certificates(config);
  }
  if (status.ok()) return {};
  return set_failed((*about_tls)->name, "Unable to update TLS configuration: " + status.message());
}

// Works on a copy, so that it sets all or nothing.
Outcome set(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() % 2 != 0) return wire::syntax_error();
  Config config = ctx.config;
  std::set<const Directive*> seen;
  while (args.more()) {
    const std::string_view name = args.next();
    const Directive* directive = find_directive(name);
    if (!directive) {
      return fail("ERR Unknown option or number of arguments for CONFIG SET - '{}'", name);
    }
    if (!seen.insert(directive).second) return set_failed(name, "duplicate parameter");
    Status status = check_settable(ctx, *directive);
    if (status.ok()) status = directive->access.set(config, args.next());
    if (!status.ok()) return set_failed(name, status.message());
  }
  TRY(renew_certificates(ctx, config, seen));
  if (const Status moved = move_listeners(ctx, config); !moved.ok()) {
    std::ignore = renew_certificates(ctx, ctx.config, seen);
    return Error(moved.message());
  }
  const Status applied = apply_changes(ctx.engine.server(), ctx.config, config);
  if (!applied.ok()) return set_failed("dir", applied.message());
  if (config.dir != ctx.config.dir) config.dir = std::filesystem::current_path();
  // ACL SETUSER may have changed the password, so even the same value must be set again.
  if (seen.contains(find_directive("requirepass"))) {
    ctx.engine.server().users().require_password(config.requirepass);
  }
  ctx.engine.config() = std::move(config);
  ctx.engine.tend(ctx);
  if (!ctx.in_transaction) make_room(ctx);
  ctx.engine.tracking().enforce_limit(ctx);
  out.ok();
  return done;
}

Outcome rewrite(Context& ctx, Arguments /*args*/, Reply& out) {
  if (ctx.config.file.empty()) return Error("ERR The server is running without a config file");
  const Status status = rewrite_config_file(ctx.config, ctx.engine.server().users());
  if (!status.ok()) return fail("ERR Rewriting config file: {}", status.message());
  out.ok();
  return done;
}

Outcome reset_statistics(Context& ctx, Arguments /*args*/, Reply& out) {
  for (const auto& worker : ctx.engine.workers()) worker->reset_statistics();
  ctx.engine.reclaimer().reset_count();
  ctx.engine.server().reset_traffic();
  out.ok();
  return done;
}

}  // namespace

Family config_commands() {
  static constexpr Binding bindings[] = {{"config|get", get},
                                         {"config|set", set},
                                         {"config|rewrite", rewrite},
                                         {"config|resetstat", reset_statistics}};
  return bindings;
}

}  // namespace seawall::backend
