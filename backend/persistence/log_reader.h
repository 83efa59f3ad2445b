#pragma once

#include <functional>
#include <span>

#include "backend/engine/session.h"
#include "wire/request_parser.h"
#include "wire/result.h"

namespace seawall::backend {

class Context;

/// Cuts a change log, from a file or from a primary, into *units*: a command, or all commands of a
/// transaction. It takes linear time however the bytes arrive.
class LogReader {
 public:
  using Requests = std::span<const wire::Request>;
  using Apply = std::function<Status(Requests unit)>;

  /// Calls `apply` for each whole unit. `input` starts behind the units that `take_applied` has
  /// told of. `look_ahead`, if given, sees commands a little before they are applied.
  Status read(std::string_view input, const Apply& apply,
              const std::function<void(std::span<wire::Request>)>& look_ahead = {});
  /// The bytes of the units that were applied since the last call.
  size_t take_applied();
  /// Where in the input reading has stopped.
  size_t offset() const { return parsed_; }

 private:
  Status take(const wire::Request& request, const Apply& apply);

  wire::RequestParser parser_;
  wire::Batch batch_;
  Transaction transaction_;
  bool in_transaction_ = false;
  size_t parsed_ = 0;
  size_t applied_ = 0;
};

/// Runs the whole units of `input`, alone and as their writer meant them: nothing expires and
/// nothing blocks. Fails at a command that this server does not understand. A `filter` keeps the
/// commands for which it returns false from running.
Status replay(Context& ctx, LogReader& reader, std::string_view input,
              const std::function<bool(const wire::Request&)>& filter = {});

}  // namespace seawall::backend
