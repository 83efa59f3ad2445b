#include "proxy/config/fixed_settings.h"

namespace seawall::proxy {

std::vector<std::string> keep_fixed_settings(const Config& started, Config& next) {
  std::vector<std::string> names;
  const auto keep = [&](const char* name, const auto& old, auto& wanted) {
    if (wanted != old) names.emplace_back(name);
    wanted = old;
  };
  // Certificates may change, but not whether there are any.
  const auto keep_presence = [&](const char* name, const auto& old, auto& wanted) {
    if (wanted.has_value() == old.has_value()) return;
    names.emplace_back(name);
    wanted = old;
  };
  keep("gateway.listen", started.listen, next.listen);
  keep("gateway.socket_mode", started.socket_mode, next.socket_mode);
  keep("gateway.threads", started.threads, next.threads);
  keep_presence("gateway.tls", started.tls, next.tls);
  keep("admin.listen", started.admin, next.admin);

  const BackendConfig& old = started.backend;
  BackendConfig& backend = next.backend;
  keep("backend.kind", old.kind, backend.kind);
  keep("backend.nodes", old.nodes, backend.nodes);
  keep("backend.master", old.master, backend.master);
  keep("backend.username", old.username, backend.username);
  keep("backend.password", old.password, backend.password);
  keep("backend.sentinel_username", old.sentinel_username, backend.sentinel_username);
  keep("backend.sentinel_password", old.sentinel_password, backend.sentinel_password);
  keep("backend.read_from", old.read_from_replicas, backend.read_from_replicas);
  keep("backend.timeout", old.timeout, backend.timeout);
  keep_presence("backend.tls", old.tls, backend.tls);
  keep("backend.options", started.backend_options, next.backend_options);
  return names;
}

}  // namespace seawall::proxy
