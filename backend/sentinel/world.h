#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backend/sentinel/address.h"
#include "wire/commands/command.h"
#include "wire/result.h"
#include "wire/value.h"

namespace seawall::backend::sentinel {

/// A time on a steady clock, or a duration.
using Millis = int64_t;
/// Further off than any time or duration, yet safe to add to either.
inline constexpr Millis for_ever = Millis{1} << 60;

using Words = std::vector<std::string>;

/// One connection to a server. It calls back later, never from within a call to it, and not at all
/// once it is destroyed, which any callback may do.
class Link {
 public:
  using Answer = std::function<void(const wire::Value&)>;
  virtual ~Link() = default;

  virtual void ask(wire::Args words, Answer answer) = 0;
  virtual size_t unanswered() const = 0;
  /// The address that the other side sees it come from.
  virtual std::string local_ip() = 0;

  /// Takes what comes while no answer is owed.
  Answer on_message;
  /// It has failed for good, and must destroy the link.
  std::function<void()> on_lost;
};

/// All that a Sentinel does outside of itself. There is the real one, and a simulated one.
class World {
 public:
  virtual ~World() = default;

  virtual Millis now() = 0;
  /// Asks for one call of `Sentinel::step`, in the place of the one asked for before.
  virtual void wake_at(Millis time) = 0;
  virtual Millis random_below(Millis bound) = 0;

  virtual std::unique_ptr<Link> connect(const Address& address) = 0;
  /// The IP address of a name. Unless it may `wait`, a name that it has yet to look up has none.
  virtual std::optional<std::string> resolve(const std::string& name, bool wait) = 0;

  /// Takes the words of the `sentinel` directives that restore the state, and returns once they
  /// would survive a crash.
  virtual Status save(const std::vector<Words>& directives) = 0;
  virtual void announce(std::string_view event, std::string_view text) = 0;
  virtual void run_script(Words command) = 0;
};

}  // namespace seawall::backend::sentinel
