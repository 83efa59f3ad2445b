#pragma once

#include <random>
#include <span>

#include "tests/support/servers.h"
#include "tests/system/differential/command_forms.h"

namespace seawall::test {

/// Turns forms into commands, about one in eight with a mistake. A seed gives one sequence.
class CommandMaker {
 public:
  explicit CommandMaker(uint64_t seed) : random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }
  Command make(const Form& form);

 private:
  void expand(std::span<const std::string> tokens, Command& command);
  std::string one_of(std::string_view choices);
  std::string word(const std::string& kind);
  std::string stream_id(size_t ms);
  void spoil(Command& command, Mistakes mistakes);

  std::mt19937_64 random_;
  size_t newest_ms_ = 1;
};

}  // namespace seawall::test
