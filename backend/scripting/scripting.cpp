#include "backend/scripting/scripting.h"

#include "wire/commands/table.h"

namespace seawall::backend {

uint32_t Scripting::flags_of(const wire::Request& request) const {
  using wire::command_id;
  const uint32_t flags = request.command->flags;
  const auto declared_by = [flags](const Script* script) {
    return script ? script->flags.applied_to(flags) : flags;
  };
  switch (request.command->id) {
    case command_id("eval"): {
      const Result<ScriptFlags> shebang = read_shebang(request.args[1]);
      return shebang.ok() ? shebang->applied_to(flags) : flags;
    }
    case command_id("evalsha"): return declared_by(scripts.find(request.args[1]));
    case command_id("fcall"): return declared_by(functions.find(request.args[1]));
    default: return flags;
  }
}

}  // namespace seawall::backend
