#include "wire/commands/keys.h"

#include <algorithm>

#include "wire/commands/table.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

/// The index after the option at `at`. An operand may be spelled like a keyword, so it is skipped.
size_t after_option(Args args, size_t at) {
  for (const std::string_view word : {"group", "limit", "auth2"}) {
    if (is_word(args[at], word)) return at + 3;
  }
  for (const std::string_view word :
       {"count", "block", "by", "get", "store", "storedist", "auth"}) {
    if (is_word(args[at], word)) return at + 2;
  }
  return at + 1;
}

/// The index after `keyword`, or the end.
size_t after_keyword(Args args, size_t from, std::string_view keyword) {
  while (from < args.size() && !is_word(args[from], keyword)) from = after_option(args, from);
  return std::min(from + 1, args.size());
}

KeyRange counted_keys(Args args, size_t at) {
  const auto count = static_cast<size_t>(parse_integer(args[at]).value_or(0));
  return count < args.size() - at ? KeyRange{at + 1, at + 1 + count} : KeyRange{};
}

KeyRange stored_key(Args args, size_t from) {
  KeyRange last;
  for (size_t at = from; at + 1 < args.size(); at = after_option(args, at)) {
    if (is_word(args[at], "store") || is_word(args[at], "storedist")) last = {at + 1, at + 2};
  }
  return last;
}

bool has_word(Args args, std::string_view word) {
  return std::any_of(args.begin(), args.end(), [word](auto arg) { return is_word(arg, word); });
}

}  // namespace

KeyRange find_keys(const KeySpec& spec, Args args) {
  const auto first = static_cast<uint8_t>(spec.first);
  switch (spec.find) {
    case KeySpec::Find::range: {
      const size_t last = spec.last < 0 ? args.size() + spec.last : spec.last;
      return {first, std::min(last + 1, args.size()), static_cast<uint8_t>(spec.step)};
    }
    case KeySpec::Find::counted: return counted_keys(args, first);
    case KeySpec::Find::streams: {
      const size_t start = after_keyword(args, first, "streams");
      const size_t words = args.size() - start;
      return words % 2 == 0 ? KeyRange{start, start + words / 2} : KeyRange{};
    }
    case KeySpec::Find::stored: return stored_key(args, first);
    case KeySpec::Find::migrated:
      return args[3].empty() ? KeyRange{after_keyword(args, 6, "keys"), args.size()}
                             : KeyRange{3, 4};
    case KeySpec::Find::none: break;
  }
  return {};
}

uint16_t exact_use(const Command& command, Args args, uint16_t use) {
  if (command.id == command_id("set") && !has_word(args.subspan(3), "get")) {
    return key_use::overwrite | key_use::update;
  }
  if (command.id == command_id("bitfield") && !has_word(args.subspan(2), "set") &&
      !has_word(args.subspan(2), "incrby")) {
    return key_use::read_only | key_use::access;
  }
  return use;
}

}  // namespace seawall::wire
