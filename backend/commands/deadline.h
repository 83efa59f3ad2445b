#pragma once

#include "backend/commands/context.h"

namespace seawall::backend {

/// How a command gives a time.
struct TimeForm {
  int64_t unit_ms = 1;
  bool relative = false;
};

struct DeadlineCondition {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  /// False if the next word is none of the four.
  bool take(Arguments& args) {
    return args.take_switch({{"nx", &nx}, {"xx", &xx}, {"gt", &gt}, {"lt", &lt}});
  }
  /// No deadline counts as the latest of all.
  bool allows(Deadline old, Deadline fresh) const {
    return !(nx && old != never) && !(xx && old == never) && !(gt && fresh <= old) &&
           !(lt && fresh >= old);
  }
};

inline Error invalid_expire_time(const Arguments& args) {
  return fail("ERR invalid expire time in '{}' command", args.command().name);
}

/// It may be in the past, but not out of range.
inline Result<Deadline> to_deadline(const Context& ctx, const Arguments& args, int64_t time,
                                    TimeForm form) {
  if (__builtin_mul_overflow(time, form.unit_ms, &time) ||
      __builtin_add_overflow(time, form.relative ? ctx.now : 0, &time)) {
    return invalid_expire_time(args);
  }
  return std::min(time, never - 1);
}

}  // namespace seawall::backend
