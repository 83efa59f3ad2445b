#pragma once

#include <string_view>
#include <vector>

namespace seawall::test {

/// What may rightly differ between two servers' replies to a form.
enum class Compare : uint8_t {
  exactly,
  /// The order of an array's members, or of its pairs.
  unordered,
  unordered_pairs,
  /// All but types and sizes: the reply is random, or tells the time.
  shape,
  /// Idle times, delivery times and sizes of the index, in replies about streams.
  without_times,
};

/// Some mistakes make a valid command whose reply is left open: a stray number can be a short time
/// to live, a cursor or a count in the billions.
enum class Mistakes : uint8_t { any, no_numbers, none };

/// The grammar of a command. `a|b` is a choice, `[ ... ]` is optional, `{ ... }` comes one to four
/// times, and `%name` is a random word of that kind.
struct Form {
  std::string_view grammar;
  Compare compare = Compare::exactly;
  /// A command to run on the key afterwards, to bring the servers back in step.
  std::string_view then = {};
  Mistakes mistakes = Mistakes::any;
  /// It may block, so it runs in a transaction, where it does not.
  bool blocking = false;
};

struct Family {
  std::string_view name;
  std::vector<Form> forms;
};

const std::vector<Family>& families();

}  // namespace seawall::test
