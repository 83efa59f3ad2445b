// Commands on the server itself.

#include <thread>

#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "wire/log.h"
#include "wire/process.h"
#include "wire/version.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;

Outcome time(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  const int64_t now = std::chrono::system_clock::now().time_since_epoch() / 1us;
  out.array(2);
  out.bulk_integer(now / 1'000'000);
  out.bulk_integer(now % 1'000'000);
  return done;
}

Outcome shutdown(Context& ctx, Arguments args, Reply& /*out*/) {
  bool without_saving = false;
  while (args.more()) {
    if (args.take("abort")) return Error("ERR No shutdown in progress.");
    if (args.take("save")) return Error("ERR this version keeps no data on disk, so it cannot save");
    if (args.take("nosave")) {
      without_saving = true;
    } else if (!args.take("now") && !args.take("force")) {
      return wire::syntax_error();
    }
  }
  if (const char* busy = ctx.engine.busy_error(); busy && !without_saving) return Error(busy);
  log::info("client {} asked for a shutdown", ctx.client.id());
  wire::request_shutdown();
  ctx.client.close_after_replies();
  return done;
}

Outcome debug(Context& ctx, Arguments args, Reply& out) {
  if (args.take("sleep", 1)) {
    std::this_thread::sleep_for(std::chrono::duration<double>(TRY(args.real())));
  } else if (args.take("set-active-expire", 1)) {
    ctx.engine.sweeps_expired_keys = TRY(args.integer()) != 0;
  } else if (args.take("log", 1)) {
    log::info("DEBUG LOG: {}", log::quoted(args.next(), 1024));
  } else {
    return Error("ERR DEBUG knows SLEEP seconds, SET-ACTIVE-EXPIRE 0|1 and LOG message");
  }
  out.ok();
  return done;
}

Outcome role(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  out.array(3);
  out.bulk("master");
  out.integer(0);
  out.array(0);
  return done;
}

// There are no replicas to wait for.
Outcome wait(Context& ctx, Arguments args, Reply& out) {
  TRY(args.integer());
  TRY(timeout_from_milliseconds(ctx, args.next()));
  out.integer(0);
  return done;
}

Outcome not_clustered(Context& /*ctx*/, Arguments /*args*/, Reply& /*out*/) {
  return Error("ERR This instance has cluster support disabled");
}

Outcome list_modules(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  out.array(0);
  return done;
}

Outcome lolwut(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  out.verbatim(fmt::format("~^~^~^~|#|      Seawall {}, as Redis ver. {}\n", wire::seawall_version(),
                           wire::redis_version));
  return done;
}

}  // namespace

Family server_commands() {
  static constexpr Binding bindings[] = {
      {"time", time}, {"shutdown", shutdown}, {"debug", debug}, {"role", role}, {"wait", wait},
      {"cluster", not_clustered}, {"readonly", not_clustered}, {"readwrite", not_clustered},
      {"asking", not_clustered}, {"module|list", list_modules}, {"lolwut", lolwut}};
  return bindings;
}

}  // namespace seawall::backend
