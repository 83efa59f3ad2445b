#pragma once

#include <optional>
#include <span>
#include <string>

#include "wire/commands/command.h"

/// How the replies of several shards become one.
namespace seawall::proxy::remote {

using Replies = std::span<const std::string_view>;
using Merger = std::string (*)(Replies replies);

Merger merge_of(const wire::Command& command);

/// The smallest number, or the smallest at each place of an array.
std::string least(Replies replies);
std::optional<std::string_view> first_error(Replies replies);

}  // namespace seawall::proxy::remote
