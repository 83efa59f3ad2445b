#include "wire/arguments.h"

#include "wire/request.h"

namespace seawall::wire {

Error syntax_error() { return Error("ERR syntax error"); }

Error not_an_integer() { return Error("ERR value is not an integer or out of range"); }

Result<int64_t> to_integer(std::string_view word, int64_t min, int64_t max,
                           std::string_view error) {
  const auto value = parse_integer(word);
  if (value && *value >= min && *value <= max) return *value;
  if (!error.empty()) return Error(error);
  if (!value) return not_an_integer();
  return fail("ERR value is out of range, value must between {} and {}", min, max);
}

Result<double> to_real(std::string_view word, std::string_view error) {
  if (const auto value = parse_double(word)) return *value;
  return Error(error);
}

Error Arguments::wrong_arity() const { return Error(arity_error(*command_)); }

Error Arguments::wrong_subcommand_use() const {
  return fail("ERR unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.",
              words_[1], upper(words_[0]));
}

}  // namespace seawall::wire
