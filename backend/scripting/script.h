#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "wire/result.h"

struct lua_State;

namespace seawall::backend {

/// What a script declares about itself, in its shebang or when it is registered.
struct ScriptFlags {
  static constexpr std::array<std::string_view, 5> names{"no-writes", "allow-oom", "allow-stale",
                                                         "no-cluster", "allow-cross-slot-keys"};
  /// False for a name that is not among `names`.
  bool add(std::string_view name);
  bool has(size_t name_index) const { return bits >> name_index & 1; }
  bool no_writes() const { return has(0); }
  bool allows_oom() const { return has(1); }
  bool refuses_cluster() const { return has(3); }
  bool may_cross_slots() const { return !declared || has(4); }
  /// The flags of the command that runs the script, given those of its row.
  uint32_t applied_to(uint32_t command_flags) const;

  /// A script without a shebang promises nothing, and is judged by each command that it calls.
  bool declared = false;
  uint8_t bits = 0;
};

/// Code from a file or a log was accepted once, so no limit on a client's code applies to it.
enum class Author : uint8_t { client, store };

/// The words of the first line; nothing if it leaves a quote open, or a client's is over 64 kB.
std::optional<std::vector<std::string>> shebang_words(std::string_view source, Author author);

/// The flags in the shebang of an EVAL script.
Result<ScriptFlags> read_shebang(std::string_view source);
/// The source from the end of its shebang, so that line numbers stay.
std::string_view without_shebang(std::string_view source);

/// In lower-case hexadecimal.
std::string sha1_hex(std::string_view bytes);

/// Keeps a Lua value alive.
class Reference {
 public:
  /// Pops the value.
  explicit Reference(lua_State* lua);
  Reference(Reference&& other) noexcept
      : lua_(std::exchange(other.lua_, nullptr)), slot_(other.slot_) {}
  ~Reference();

  void push() const;

 private:
  lua_State* lua_;
  int slot_;
};

/// What EVAL or FCALL runs.
struct Script {
  /// A SHA-1, or a function's name.
  std::string name;
  ScriptFlags flags;
  Reference body;
  std::optional<std::string> description;
};

}  // namespace seawall::backend
