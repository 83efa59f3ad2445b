// A manifest; or an append-only file, as it is or as lines of words that are made into one.

#include "backend/persistence/log_reader.h"
#include "backend/persistence/manifest.h"
#include "tests/fuzz/store.h"
#include "tests/fuzz/target.h"
#include "wire/text.h"

namespace seawall::fuzz {
namespace {

using backend::LogReader;

/// A change to a word would seldom get its length right too.
std::string log_of(std::string_view lines) {
  std::string log;
  for (const std::string_view line : wire::split(lines, ";")) {
    const auto words = wire::split(line, " ");
    log += fmt::format("*{}\r\n", words.size());
    for (const std::string_view word : words)
      log += fmt::format("${}\r\n{}\r\n", word.size(), word);
  }
  return log;
}

/// Leaves out all that reaches a file or the network, or may rightly take long or much memory.
bool is_contained(const wire::Request& request) {
  const wire::Command& command = *request.command;
  if (command.name == "select") return true;
  return command.is(wire::flag::write) && command.has_keys() && command.name != "migrate" &&
         !command.name.starts_with("bf.") && !command.name.starts_with("cf.");
}

/// How many commands and bytes are applied, and whether the rest is sound.
std::tuple<size_t, size_t, bool> cut(std::string_view log, size_t piece) {
  LogReader reader;
  size_t commands = 0;
  size_t applied = 0;
  const auto count = [&commands](LogReader::Requests unit) {
    commands += unit.size();
    return Status();
  };
  for (size_t arrived = piece;; arrived += piece) {
    const bool sound =
        reader.read(Fenced(log.substr(applied, arrived - applied)).view(), count).ok();
    applied += reader.take_applied();
    if (!sound || arrived >= log.size()) return {commands, applied, sound};
  }
}

void load(std::string_view log) {
  with_store([&](backend::Context& ctx) {
    LogReader reader;
    std::ignore = backend::replay(ctx, reader, log, is_contained);
    use_keys(ctx);
  });
}

}  // namespace

void run(std::string_view input) {
  if (input.starts_with("file")) {
    std::ignore = backend::Manifest::read(as_file(input));
  } else if (input.starts_with(';')) {
    load(Fenced(log_of(input)).view());
  } else {
    const size_t piece = 1 + take_byte(input);
    require(cut(input, piece) == cut(input, input.size()), "a log reads the same in pieces");
    load(input);
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> all{
      "file a.1.base.rdb seq 1 type b\n# note\nfile \"a b\" seq 2 type i\nfile c seq 1 type h\n",
      "\5#TS:1\r\n" + log_of("select 1;multi;set a 1;incr a;exec;del a")};
  for (const std::string_view commands : sample_commands())
    all.push_back(fmt::format(";{}", commands));
  for (const wire::Command& command : wire::all_commands()) {
    if (!is_contained({.command = &command})) continue;
    std::string& seed = all.emplace_back(fmt::format(";{} @", command.name));
    for (int word = 2; word < std::abs(command.arity); ++word) seed += " 1";
  }
  return all;
}

}  // namespace seawall::fuzz
