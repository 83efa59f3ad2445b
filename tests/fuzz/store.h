#pragma once

#include <functional>

#include "backend/commands/context.h"

/// A store in this process, whose server neither listens nor runs.
namespace seawall::fuzz {

/// Runs `task` alone, on an empty store.
void with_store(const std::function<void(backend::Context&)>& task);

/// Runs one command and gives its reply.
std::string call(backend::Context& ctx, const std::vector<std::string_view>& words);
/// Lines of commands, one for each key, that make values of every type.
std::vector<std::string_view> sample_commands();
/// Runs the commands of one line, which semicolons divide. `@` stands for `key`.
void call_all(backend::Context& ctx, std::string_view commands, std::string_view key);

/// Reads and changes each key of the present database. Before and after, it must survive a DUMP.
void use_keys(backend::Context& ctx);

}  // namespace seawall::fuzz
