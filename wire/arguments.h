#pragma once

#include <cstdint>
#include <string_view>

#include "wire/commands/command.h"
#include "wire/numbers.h"
#include "wire/result.h"
#include "wire/text.h"

namespace seawall::wire {

Error syntax_error();
Error not_an_integer();

inline Result<int64_t> to_integer(std::string_view word) {
  if (const auto value = parse_integer(word)) return *value;
  return not_an_integer();
}
/// An integer from `min` to `max`. A given `error` replaces the usual ones.
Result<int64_t> to_integer(std::string_view word, int64_t min, int64_t max,
                           std::string_view error = {});
Result<double> to_real(std::string_view word,
                       std::string_view error = "ERR value is not a valid float");

/// Reads a request's arguments in order, starting after the command's (and subcommand's) name.
/// Errors are Redis's; reading past the end is a syntax error.
class Arguments {
 public:
  Arguments(const Command& command, Args words)
      : command_(&command), words_(words), at_(command.name.size() == words[0].size() ? 1 : 2) {}

  const Command& command() const { return *command_; }
  /// All words, the name at 0, wherever reading has come to.
  Args all() const { return words_; }
  std::string_view operator[](size_t index) const { return words_[index]; }
  size_t size() const { return words_.size(); }

  bool more() const { return at_ < words_.size(); }
  size_t remaining() const { return words_.size() - at_; }
  /// For words that the arity, or `more`, has shown to be there.
  std::string_view next() { return words_[at_++]; }
  std::string_view peek() const { return words_[at_]; }
  Args next(size_t count) { return words_.subspan(std::exchange(at_, at_ + count), count); }
  Args rest() { return next(remaining()); }

  /// Takes the next word if it is the lower-case `option` and `operands` more words follow it.
  bool take(std::string_view option, size_t operands = 0) {
    if (remaining() <= operands || !is_word(peek(), option)) return false;
    ++at_;
    return true;
  }

  /// Takes the next word if it names one of the switches, and turns that on.
  bool take_switch(std::initializer_list<std::pair<std::string_view, bool*>> switches) {
    for (const auto& [option, on] : switches) {
      if (take(option)) return *on = true;
    }
    return false;
  }

  Result<std::string_view> word() {
    if (!more()) return syntax_error();
    return next();
  }
  Result<int64_t> integer() { return to_integer(TRY(word())); }
  Result<int64_t> integer(int64_t min, int64_t max, std::string_view error = {}) {
    return to_integer(TRY(word()), min, max, error);
  }
  Result<double> real() { return to_real(TRY(word())); }
  /// A syntax error if words are left.
  Status end() const { return more() ? syntax_error() : Status(); }

  Error wrong_arity() const;
  /// What Redis answers when a subcommand does not take these arguments.
  Error wrong_subcommand_use() const;

 private:
  const Command* command_;
  Args words_;
  size_t at_;
};

}  // namespace seawall::wire
