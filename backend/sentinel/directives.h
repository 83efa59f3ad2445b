#pragma once

#include "backend/sentinel/world.h"

/// A sentinel's state as the `sentinel ...` lines of Redis's sentinel.conf. Here a directive is the
/// words that follow `sentinel`.
namespace seawall::backend::sentinel {

class Sentinel;

struct GivenDirective {
  Words words;
  /// Where it stands, for an error to name.
  std::string origin;
  /// It is in the file that is rewritten, and not in an included one or on the command line.
  bool is_in_main_file = true;
};

/// Takes them in any order. Of two that say the same thing, the main file's holds.
Status restore(Sentinel& sentinel, std::vector<GivenDirective> directives);
std::vector<Words> directives_of(const Sentinel& sentinel);

/// The text of a file that had `lines`, with `directives` in the place of its `sentinel` lines.
/// Everything else stays, and so does the order.
std::string with_directives(const std::vector<std::string>& lines,
                            const std::vector<Words>& directives);

}  // namespace seawall::backend::sentinel
