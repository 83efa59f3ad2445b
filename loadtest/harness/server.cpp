#include "loadtest/harness/server.h"

#include <fmt/core.h>

namespace seawall::loadtest {

Server::Server(Launch launch, uint16_t port, std::unique_ptr<TempFolder> folder)
    : launch_(std::move(launch)), port_(port), folder_(std::move(folder)) {
  launch_.folder = folder_->path();
  restart();
}

void Server::restart() {
  process_.reset();
  process_ = std::make_unique<Process>(launch_);
  process_->wait_for_port(port_);
}

Server start_redis_like(Launch launch) {
  const uint16_t port = free_port();
  launch.command.insert(launch.command.begin() + 1,
                        {"--port", std::to_string(port), "--bind", "127.0.0.1", "--save", ""});
  return {std::move(launch), port, std::make_unique<TempFolder>()};
}

Server start_gateway(Launch launch, std::string toml) {
  constexpr std::string_view table = "[gateway]\n";
  const uint16_t port = free_port();
  if (toml.find("[admin]") == std::string::npos) toml += "\n[admin]\nlisten = \"off\"\n";
  if (toml.find(table) == std::string::npos) toml += fmt::format("\n{}", table);
  toml.insert(toml.find(table) + table.size(), fmt::format("listen = \"127.0.0.1:{}\"\n", port));

  auto folder = std::make_unique<TempFolder>();
  launch.command.push_back(folder->write("seawall.toml", toml));
  return {std::move(launch), port, std::move(folder)};
}

}  // namespace seawall::loadtest
