#include "proxy/guard/jitter.h"

#include <algorithm>

#include "wire/random.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

/// Far below the TTLs that overflow, whose error a shorter one would hide.
constexpr int64_t longest_count = int64_t{1} << 50;

std::optional<TtlArgument> ttl_at(std::span<const std::string_view> words, size_t position,
                                  bool in_seconds) {
  if (position >= words.size()) return std::nullopt;
  const auto count = wire::parse_integer(words[position]);
  if (!count || *count <= 0 || *count > longest_count) return std::nullopt;
  return TtlArgument{position, Millis(in_seconds ? *count * 1000 : *count)};
}

std::optional<TtlArgument> ttl_among_options(std::span<const std::string_view> words,
                                             size_t first) {
  std::optional<TtlArgument> found;
  bool only_if_missing = false;
  for (size_t at = first; at < words.size(); ++at) {
    const bool in_seconds = wire::is_word(words[at], "ex");
    if (in_seconds || wire::is_word(words[at], "px")) {
      if (found) return std::nullopt;
      found = ttl_at(words, ++at, in_seconds);
      if (!found) return std::nullopt;
    } else if (wire::is_word(words[at], "nx")) {
      only_if_missing = true;
    }
  }
  if (found) found->only_if_missing = only_if_missing;
  return found;
}

}  // namespace

Millis jittered(Millis ttl, double share) {
  const auto most = static_cast<int64_t>(static_cast<double>(ttl.count()) * share);
  return ttl - Millis(random_below(std::min(most, ttl.count() - 1) + 1));
}

std::optional<TtlArgument> find_ttl(TtlCommand command, std::span<const std::string_view> words) {
  if (words.size() > Retimed::max_words) return std::nullopt;
  if (command == TtlCommand::set) return ttl_among_options(words, 3);
  if (command == TtlCommand::getex) return ttl_among_options(words, 2);
  const auto compares = [](std::string_view word) {
    return wire::is_word(word, "gt") || wire::is_word(word, "lt");
  };
  // With another TTL the comparison, and so the reply, could go the other way.
  if ((command == TtlCommand::expire || command == TtlCommand::pexpire) && words.size() > 3 &&
      std::any_of(words.begin() + 3, words.end(), compares)) {
    return std::nullopt;
  }
  return ttl_at(words, 2, command == TtlCommand::setex || command == TtlCommand::expire);
}

Retimed::Retimed(TtlCommand command, std::span<const std::string_view> words,
                 const TtlArgument& argument)
    : ttl_(argument.ttl.count()), size_(words.size()) {
  const size_t position = argument.position;
  std::copy(words.begin(), words.end(), words_.begin());
  words_[position] = ttl_;
  if (command == TtlCommand::set || command == TtlCommand::getex) words_[position - 1] = "PX";
  if (command == TtlCommand::setex) words_[0] = "PSETEX";
  if (command == TtlCommand::expire) words_[0] = "PEXPIRE";
  if (!argument.wins) return;
  const auto is_nx = [](std::string_view word) { return wire::is_word(word, "nx"); };
  size_ = std::remove_if(words_.begin() + 3, words_.begin() + size_, is_nx) - words_.begin();
}

}  // namespace seawall::proxy
