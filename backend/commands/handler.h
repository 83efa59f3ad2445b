#pragma once

#include <span>
#include <string_view>

#include "wire/arguments.h"
#include "wire/reply.h"
#include "wire/request.h"
#include "wire/result.h"

namespace seawall::backend {

class Context;
using wire::Args;
using wire::Arguments;
using wire::Reply;

/// How a handler ended: `done`, parked (by `Context::park`), or with an Error, which takes the
/// place of whatever it had written.
class [[nodiscard]] Outcome : public Status {
 public:
  enum Kind : uint8_t { done, parked };

  Outcome(Kind kind) : parked_(kind == parked) {}
  Outcome(Error error) : Status(std::move(error)) {}
  Outcome(Status status) : Status(std::move(status)) {}

  bool is_parked() const { return parked_; }

 private:
  bool parked_ = false;
};

inline constexpr Outcome::Kind done = Outcome::done;

/// Runs with the stripes of its keys locked, and with the right number of arguments.
using Handler = Outcome (*)(Context& ctx, Arguments args, Reply& out);

struct Binding {
  std::string_view name;
  Handler handler;
};

/// The commands of one file; families.h lists them.
using Family = std::span<const Binding>;

}  // namespace seawall::backend
