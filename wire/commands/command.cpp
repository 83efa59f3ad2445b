#include "wire/commands/command.h"

#include "wire/commands/table.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

/// An open-addressed index of the top-level names, built by the compiler.
class NameIndex {
 public:
  constexpr NameIndex() {
    for (const Command& command : command_table) {
      if (command.id == unknown_command_id || command.is_subcommand()) continue;
      const uint64_t ends = ends_of(command.name);
      size_t at = slot_of(ends);
      while (slots_[at].id != unknown_command_id) at = (at + 1) % slot_count;
      slots_[at] = {ends, command.id, static_cast<uint32_t>(command.name.size())};
    }
  }

  const Command& find(std::string_view name) const {
    const uint64_t ends = ends_of(name);
    for (size_t at = slot_of(ends);; at = (at + 1) % slot_count) {
      const Slot& slot = slots_[at];
      const Command& command = command_table[slot.id];
      if (slot.ends == ends && slot.size == name.size() &&
          (name.size() <= sizeof ends || is_word(name, command.name))) [[likely]] {
        return command;
      }
      if (slot.id == unknown_command_id) return command;
    }
  }

 private:
  static constexpr int slot_bits = 10;
  static constexpr size_t slot_count = size_t{1} << slot_bits;

  static constexpr uint64_t letter(std::string_view name, size_t at) {
    return static_cast<uint8_t>(name[at]);
  }
  static constexpr uint64_t four_letters(std::string_view name) {
    return letter(name, 0) | letter(name, 1) << 8 | letter(name, 2) << 16 | letter(name, 3) << 24;
  }
  /// The first and last four letters, turned to lower case all at once. With the size they tell
  /// apart all names of up to eight.
  static constexpr uint64_t ends_of(std::string_view name) {
    constexpr uint64_t ones = 0x0101010101010101;
    const size_t size = name.size();
    if (size == 0) return 0;
    const uint64_t ends =
        size < 4 ? letter(name, 0) | letter(name, size / 2) << 8 | letter(name, size - 1) << 16
                 : four_letters(name) | four_letters({name.data() + size - 4, 4}) << 32;
    const uint64_t ascii = ends & 0x7f * ones;
    const uint64_t capitals = (ascii + (0x80 - 'A') * ones) & ~(ascii + (0x7f - 'Z') * ones);
    return ends | (capitals & 0x80 * ones) >> 2;
  }
  static constexpr size_t slot_of(uint64_t ends) {
    return ends * 0x9e3779b97f4a7c15 >> (64 - slot_bits);
  }

  struct Slot {
    uint64_t ends = 0;
    uint16_t id = unknown_command_id;
    uint32_t size = 0;
  };
  std::array<Slot, slot_count> slots_{};
};

constexpr NameIndex name_index;

[[gnu::noinline]] const Command* find_child(const Command& container, std::string_view word) {
  for (const Command& child : container.children()) {
    if (is_word(word, child.name.substr(container.name.size() + 1))) return &child;
  }
  return nullptr;
}

}  // namespace

uint32_t Command::all_categories() const {
  uint32_t all = categories | (is(flag::fast) ? category::fast : category::slow);
  if (is(flag::write)) all |= category::write;
  if (is(flag::readonly) && !(categories & category::scripting)) all |= category::read;
  if (is(flag::admin)) all |= category::admin | category::dangerous;
  if (is(flag::pubsub)) all |= category::pubsub;
  if (is(flag::blocking)) all |= category::blocking;
  return all;
}

std::span<const Command> all_commands() { return command_table; }

const Command& find_command(Args args) {
  const Command& command = name_index.find(args[0]);
  if (command.subcommands == 0 || args.size() < 2) [[likely]]
    return command;
  const Command* child = find_child(command, args[1]);
  return child ? *child : command;
}

const Command* command_named(std::string_view name) {
  const size_t bar = name.find('|');
  const Command& command = name_index.find(name.substr(0, bar));
  if (command.id == unknown_command_id) return nullptr;
  return bar == std::string_view::npos ? &command : find_child(command, name.substr(bar + 1));
}

}  // namespace seawall::wire
