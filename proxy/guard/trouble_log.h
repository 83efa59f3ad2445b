#pragma once

#include <atomic>
#include <string>

#include "wire/log.h"

namespace seawall::proxy {

/// Logs when a rule's recurring job starts to fail and when it works again, not every failure.
class TroubleLog {
 public:
  TroubleLog(std::string_view match, std::string_view job)
      : subject_(fmt::format("Rule {}: {}", log::quoted(match), job)) {}

  template <class Outcome>
  void note(const Outcome& outcome) {
    if (failing_.exchange(!outcome.ok()) == !outcome.ok()) return;
    if (outcome.ok()) return log::info("{} works again", subject_);
    log::warning("{} failed: {}", subject_, outcome.message());
  }

 private:
  std::string subject_;
  std::atomic<bool> failing_ = false;
};

}  // namespace seawall::proxy
