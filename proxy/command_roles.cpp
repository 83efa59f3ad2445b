#include "proxy/command_roles.h"

#include "wire/commands/command.h"

namespace seawall::proxy {

std::vector<CommandRole> command_roles() {
  std::vector<CommandRole> roles(wire::all_commands().size());
  const auto role = [&](std::string_view name) -> CommandRole& {
    return roles[wire::command_named(name)->id];
  };

  role("get").read = ReadKind::get;
  role("getex").read = ReadKind::getex;
  role("mget").read = ReadKind::mget;
  role("hget").read = ReadKind::hget;
  role("hmget").read = ReadKind::hmget;
  role("hgetall").read = ReadKind::hgetall;

  role("set").ttl = TtlCommand::set;
  role("getex").ttl = TtlCommand::getex;
  role("setex").ttl = TtlCommand::setex;
  role("psetex").ttl = TtlCommand::psetex;
  role("expire").ttl = TtlCommand::expire;
  role("pexpire").ttl = TtlCommand::pexpire;

  for (const wire::Command& command : wire::all_commands()) {
    if (command.is(wire::flag::write)) roles[command.id].write = OwnWrite::other;
  }
  for (const char* name : {"set", "setex", "psetex", "setnx", "getset", "mset", "msetnx", "hset",
                           "hsetnx", "hmset", "eval", "evalsha", "fcall"}) {
    role(name).write = OwnWrite::fills;
  }
  for (const char* name : {"expire", "pexpire", "expireat", "pexpireat", "persist"}) {
    role(name).write = OwnWrite::retimes;
  }
  role("getex").write.reset();

  using Effect = CommandRole::Effect;
  role("flushdb").effect = Effect::flush_db;
  role("flushall").effect = Effect::flush_all;
  role("swapdb").effect = Effect::flush_all;
  role("multi").effect = Effect::multi;
  role("select").effect = Effect::select;
  role("seawall").effect = Effect::seawall;
  for (const wire::Command& command : wire::command_named("seawall")->children()) {
    roles[command.id].effect = Effect::seawall;
  }
  return roles;
}

}  // namespace seawall::proxy
