#include "backend/engine/worker.h"

#include "wire/session/server.h"

namespace seawall::backend {

Worker::Worker(wire::Server& server, size_t thread)
    : index(thread),
      loop(server.loop(thread)),
      commands(wire::all_commands().size()),
      housekeeper(std::make_shared<wire::Client>(server, loop)),
      next_stripe(thread) {}

void Worker::count_error(std::string_view error, const wire::Command* rejected) {
  // Scripts can make up codes without end.
  constexpr size_t max_codes = 128;
  constexpr size_t max_code_size = 32;
  const size_t space = error.substr(0, max_code_size).find(' ');
  const std::string_view code = space == std::string_view::npos ? "ERR" : error.substr(0, space);
  const std::lock_guard lock(errors.mutex);
  ++errors.total;
  if (rejected && rejected->id != wire::unknown_command_id) ++errors.rejections[rejected->id];
  if (const auto known = errors.by_code.find(code); known != errors.by_code.end()) {
    ++known->second;
  } else if (errors.by_code.size() < max_codes) {
    errors.by_code.emplace(code, 1);
  }
}

}  // namespace seawall::backend
