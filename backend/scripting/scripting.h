#pragma once

#include "backend/scripting/function_libraries.h"
#include "backend/scripting/script_cache.h"

namespace seawall::backend {

/// An engine's scripts and functions.
struct Scripting {
  /// The flags of a request's command, as changed by what its script, if any, declares.
  uint32_t flags_of(const wire::Request& request) const;

  ScriptCache scripts;
  FunctionLibraries functions;
  Watchdog watchdog;
};

}  // namespace seawall::backend
