#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "proxy/config/duration.h"
#include "wire/numbers.h"

namespace seawall::proxy {

/// `ttl` shortened at random by up to `share` of it, and never to zero.
Millis jittered(Millis ttl, double share);

/// The commands that set a relative TTL.
enum class TtlCommand : uint8_t { set, getex, setex, psetex, expire, pexpire };

/// Where a request has its relative TTL.
struct TtlArgument {
  size_t position;
  Millis ttl;
  /// SET NX, which is how locks are taken.
  bool only_if_missing = false;
  /// The NX is to be left out.
  bool wins = false;
};

/// Nothing if the request has no such TTL, or if the backend will refuse it or delete the key:
/// those requests go on as they are, and get the replies that they would have got.
std::optional<TtlArgument> find_ttl(TtlCommand command, std::span<const std::string_view> words);

/// A request with another TTL, in milliseconds: EX becomes PX, SETEX PSETEX and EXPIRE PEXPIRE.
/// Its words are views of this object and of the request's.
class Retimed {
 public:
  /// No valid request with a TTL is longer, unless it repeats options.
  static constexpr size_t max_words = 8;

  Retimed(TtlCommand command, std::span<const std::string_view> words, const TtlArgument& argument);
  Retimed(const Retimed&) = delete;

  std::span<const std::string_view> words() const { return {words_.data(), size_}; }

 private:
  wire::NumberText ttl_;
  size_t size_;
  std::array<std::string_view, max_words> words_;
};

}  // namespace seawall::proxy
