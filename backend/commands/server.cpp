// Commands on the server itself.

#include <thread>

#include "backend/commands/databases.h"
#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "wire/log.h"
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

Outcome debug(Context& ctx, Arguments args, Reply& out) {
  if (args.take("sleep", 1)) {
    std::this_thread::sleep_for(std::chrono::duration<double>(TRY(args.real())));
  } else if (args.take("set-active-expire", 1)) {
    ctx.engine.sweeps_expired_keys = TRY(args.integer()) != 0;
  } else if (args.take("log", 1)) {
    log::info("DEBUG LOG: {}", log::quoted(args.next(), 1024));
  } else if (const bool from_log = args.take("loadaof"); from_log || args.take("reload")) {
    const bool saves_first = !args.take("nosave");
    TRY(args.end());
    const Status status = reload_data(ctx, from_log, saves_first);
    if (!status.ok()) return fail("ERR cannot reload: {}", status.message());
  } else {
    return Error(
        "ERR DEBUG knows RELOAD [NOSAVE], LOADAOF, SLEEP seconds, SET-ACTIVE-EXPIRE 0|1 and LOG "
        "message");
  }
  out.ok();
  return done;
}

Outcome list_modules(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  out.array(0);
  return done;
}

Outcome lolwut(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  out.verbatim(fmt::format("~^~^~^~|#|      Seawall {}, as Redis ver. {}\n",
                           wire::seawall_version(), wire::redis_version));
  return done;
}

}  // namespace

Family server_commands() {
  static constexpr Binding bindings[] = {
      {"time", time}, {"debug", debug}, {"module|list", list_modules}, {"lolwut", lolwut}};
  return bindings;
}

}  // namespace seawall::backend
