#include "wire/request.h"

#include <fmt/core.h>

#include "wire/text.h"

namespace seawall::wire {

OwnedRequest::OwnedRequest(Args args) : command_(&find_command(args)) {
  size_t size = 0;
  for (const std::string_view arg : args) size += arg.size();
  bytes_.reserve(size);
  args_.reserve(args.size());
  for (const std::string_view arg : args) {
    args_.emplace_back(bytes_.data() + bytes_.size(), arg.size());
    bytes_.insert(bytes_.end(), arg.begin(), arg.end());
  }
}

std::string unknown_command_error(const Request& request) {
  constexpr size_t shown = 128;
  const auto cut = [](std::string_view word, size_t limit) {
    return word.substr(0, std::min(limit, word.find('\0')));
  };
  const Args args = request.args;
  if (request.command->subcommands > 0 && args.size() > 1) {
    return fmt::format("ERR unknown subcommand '{}'. Try {} HELP.", cut(args[1], shown),
                       upper(args[0]));
  }
  std::string start;
  for (size_t index = 1; index < args.size() && start.size() < shown; ++index) {
    start += fmt::format("'{}' ", cut(args[index], shown - start.size()));
  }
  return fmt::format("ERR unknown command '{}', with args beginning with: {}", cut(args[0], shown),
                     start);
}

std::string arity_error(const Command& command) {
  return fmt::format("ERR wrong number of arguments for '{}' command", command.name);
}

}  // namespace seawall::wire
