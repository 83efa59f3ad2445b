#include "backend/engine/migrations.h"

#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "backend/messaging/interests.h"
#include "wire/commands/table.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_idle_connections = 64;
constexpr auto max_idle_time = 10s;

auto identity(const wire::Destination& target) {
  return std::tie(target.host, target.port, target.username, target.password, target.db,
                  target.tls);
}

}  // namespace

bool Migrations::holds(Context& ctx, const wire::Request& request) const {
  const wire::Command& command = *request.command;
  if (command.id == wire::command_id("exec")) {
    const auto queued = Session::of(ctx.client).transaction.requests();
    return std::any_of(queued.begin(), queued.end(),
                       [&](const wire::Request& one) { return holds(ctx, one); });
  }
  if (command.is(wire::flag::exclusive) && command.id != wire::command_id("migrate")) return true;
  bool touches = false;
  wire::for_each_key(command, request.args, [&](size_t index, uint16_t use) {
    if (use == wire::key_use::not_key) return;
    const std::string_view key = request.args[index];
    touches |= keys_.contains(key) || ctx.engine.interests().has_waiters(key, hash_key(key));
  });
  return touches;
}

std::unique_ptr<Migrations::Connection> Migrations::borrow(wire::EventLoop& loop,
                                                           const wire::Destination& target,
                                                           std::chrono::milliseconds timeout) {
  auto& idle = idle_[loop.index()];
  const auto found = std::find_if(idle.begin(), idle.end(), [&](const auto& kept) {
    return identity(kept->peer.destination()) == identity(target) && kept->timeout == timeout;
  });
  if (found == idle.end()) return std::make_unique<Connection>(loop, target, timeout);
  std::unique_ptr<Connection> connection = std::move(*found);
  idle.erase(found);
  --idle_count_;
  connection->idle.cancel();
  return connection;
}

void Migrations::give_back(wire::EventLoop& loop, std::unique_ptr<Connection> connection) {
  auto& idle = idle_[loop.index()];
  if (idle.size() == max_idle_connections) return;
  ++idle_count_;
  const auto place = idle.insert(idle.end(), std::move(connection));
  (*place)->idle.after(max_idle_time, [this, &idle, place] {
    idle.erase(place);
    --idle_count_;
  });
}

}  // namespace seawall::backend
