#include "backend/commands/families.h"
#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/migrations.h"
#include "backend/persistence/entry_codec.h"

namespace seawall::backend {
namespace {

struct Order {
  wire::Destination target;
  std::chrono::milliseconds timeout{};
  bool keeps = false;
  bool replaces = false;
  Args keys;

  static Result<Order> parse(Arguments& args) {
    Order order;
    order.target.host = args.next();
    order.target.port = TRY(args.integer(0, 65535));
    order.keys = args.next(1);
    order.target.db = TRY(args.integer(0, INT_MAX));
    const int64_t timeout = std::min<int64_t>(TRY(args.integer()), INT_MAX);
    order.timeout = std::chrono::milliseconds(timeout > 0 ? timeout : 1000);
    while (args.more()) {
      if (const bool named = args.take("auth2", 2); named || args.take("auth", 1)) {
        if (named) order.target.username = args.next();
        order.target.password = args.next();
      } else if (args.take("keys")) {
        if (!args[3].empty()) {
          return Error(
              "ERR When using MIGRATE KEYS option, the key argument must be set to the empty "
              "string");
        }
        order.keys = args.rest();
      } else if (!args.take_switch({{"copy", &order.keeps}, {"replace", &order.replaces}})) {
        return wire::syntax_error();
      }
    }
    return order;
  }
};

/// Keys on their way to another server.
struct Migration {
  Migration(Context& ctx, const Order& order)
      : client(ctx.client.shared_from_this()),
        db(ctx.db),
        keeps(order.keeps),
        connection(ctx.engine.migrations().borrow(ctx.client.loop(), order.target, order.timeout)) {
  }

  void note(const std::string& key, const Result<wire::Value>& answer) {
    if (answer.ok() && !answer->is_error()) return moved.push_back(key);
    if (!error.empty()) return;
    error = answer.ok() || connection->peer.refused()
                ? "ERR Target instance replied with error: "
                : "IOERR error or timeout talking to the target instance: ";
    error += answer.ok() ? answer->text : answer.message();
  }

  void finish(Context ctx) {
    if (!keeps && !ctx.config.is_replica()) {
      const ChangeLog::Unit together(ctx);
      for (const std::string& key : moved) {
        if (ctx.erase(key)) ctx.log_as({"DEL", key});
      }
    }
    for (const std::string& key : sent) ctx.engine.migrations().end(key);
    ctx.engine.migrations().give_back(client->loop(), std::move(connection));
    ctx.engine.tend(ctx);
    ctx.engine.release_paused();
    error.empty() ? client->reply().ok() : client->reply().error(error);
    client->resume();
  }

  std::shared_ptr<wire::Client> client;
  uint32_t db;
  bool keeps;
  std::unique_ptr<Migrations::Connection> connection;
  size_t unanswered = 0;
  std::set<std::string> sent;
  std::vector<std::string> moved;
  std::string error;
};

Outcome migrate(Context& ctx, Arguments args, Reply& out) {
  Order order = TRY(Order::parse(args));
  if (ctx.config.tls_cluster) order.target.tls = ctx.engine.server().dialing_tls;
  if (!ctx.can_park()) return Error("ERR MIGRATE cannot wait inside a transaction or a script");
  const auto is_here = [&ctx](std::string_view key) { return ctx.peek(key) != nullptr; };
  if (std::none_of(order.keys.begin(), order.keys.end(), is_here)) {
    out.status("NOKEY");
    return done;
  }
  const auto migration = std::make_shared<Migration>(ctx, order);
  const std::string_view restore = ctx.engine.cluster() ? "RESTORE-ASKING" : "RESTORE";
  for (const std::string_view key : order.keys) {
    const Entry* entry = ctx.find(key);
    if (!entry || !migration->sent.emplace(key).second) continue;
    const std::string payload = rdb::dump_entry(*entry);
    const wire::NumberText ttl(
        entry->deadline() == never ? 0 : std::max<int64_t>(entry->deadline() - ctx.now, 1));
    const std::string_view words[] = {restore, key, ttl, payload, "REPLACE"};
    ++migration->unanswered;
    ctx.engine.migrations().begin(key);
    migration->connection->peer.ask(
        Args(words, 4 + order.replaces), [migration, &engine = ctx.engine, name = std::string(key)](
                                             const Result<wire::Value>& answer) {
          migration->note(name, answer);
          if (--migration->unanswered > 0) return;
          engine.run_alone(*migration->client, [migration](Context& later) {
            migration->finish(later.in_database(migration->db));
          });
        });
  }
  ctx.engine.tend(ctx);
  return Outcome::parked;
}

}  // namespace

Family migrate_commands() {
  static constexpr Binding bindings[] = {{"migrate", migrate}};
  return bindings;
}

}  // namespace seawall::backend
