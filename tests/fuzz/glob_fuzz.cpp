// A pattern and a text.

#include "tests/fuzz/target.h"
#include "wire/glob.h"

namespace seawall::fuzz {

void run(std::string_view input) {
  const Fenced pattern(take_part(input));
  const bool matches = wire::glob_matches(pattern.view(), input);
  require(wire::Glob(pattern.view()).matches(input) == matches, "both matchers agree");
  if (matches) {
    require(input.starts_with(wire::glob_prefix(pattern.view())), "a match has the prefix");
    require(wire::glob_matches(fmt::format("*{}", pattern.view()), fmt::format("x{}", input)),
            "a star takes what comes before a match");
  }
  std::string escaped;
  for (const char byte : input) escaped += {'\\', byte};
  require(wire::glob_matches(Fenced(escaped).view(), input), "an escaped text matches itself");
}

std::vector<std::string> seeds() {
  return {"user:*:[a-f0-9]?\\*" + divider + "user:12:ax*", "*a*[^\\]b]*[" + divider + "aaac"};
}

}  // namespace seawall::fuzz
