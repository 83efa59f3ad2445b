#include "wire/request.h"

#include <fmt/core.h>

#include "wire/commands/table.h"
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

std::string subscriber_objection(const Command& command) {
  if (command.name.ends_with("subscribe") || command.id == command_id("ping") ||
      command.id == command_id("quit") || command.id == command_id("reset")) {
    return {};
  }
  return fmt::format(
      "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
      "allowed in this context",
      command.name);
}

std::vector<std::string_view> without_secrets(const Request& request) {
  std::vector<std::string_view> words(request.args.begin(), request.args.end());
  const auto hide = [&words](size_t first, size_t count) {
    for (; first < words.size() && count > 0; --count) words[first++] = "(redacted)";
  };
  const auto hide_after = [&](std::string_view keyword, size_t count) {
    for (size_t index = 2; index < words.size(); ++index) {
      if (is_word(request.args[index], keyword)) hide(index + 1, count);
    }
  };
  switch (request.command->id) {
    case command_id("auth"): hide(1, SIZE_MAX); break;
    case command_id("acl|setuser"):
    case command_id("acl|getuser"):
    case command_id("acl|deluser"): hide(2, SIZE_MAX); break;
    case command_id("hello"): hide_after("auth", 2); break;
    case command_id("migrate"):
      hide_after("auth", 1);
      hide_after("auth2", 2);
      break;
    case command_id("config|set"):
      for (const auto* secret : {"requirepass", "masterauth", "masteruser", "tls-key-file-pass",
                                 "tls-client-key-file-pass"}) {
        hide_after(secret, 1);
      }
      break;
    default: break;
  }
  return words;
}

}  // namespace seawall::wire
