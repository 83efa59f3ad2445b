#pragma once

#include <array>
#include <optional>

#include "backend/scripting/lua.h"

namespace seawall::backend::lua {

/// Matches Lua 5.1's patterns. Unlike Lua's own matcher it lets the script's clock be read as it
/// goes, so a pattern that backtracks without end can be killed. As there, a mistake in a pattern
/// is raised only once matching reaches it.
class Matcher {
 public:
  /// `pattern` is without its anchor.
  Matcher(lua_State* lua, std::string_view pattern, std::string_view text)
      : lua_(lua), pattern_(pattern.substr(0, pattern.find('\0'))), text_(text) {}

  /// The end of the match that starts at `start`.
  std::optional<size_t> match_at(size_t start);
  /// Pushes a capture of the last match. Without any, the whole match stands for the first.
  void push_capture(int index) const;
  /// Pushes all, and returns how many.
  int push_captures(bool whole_if_none) const;
  /// Counts work, and now and then reads the clock.
  void spend(size_t steps);

 private:
  struct Capture {
    enum class State : uint8_t { open, closed, position };
    State state;
    size_t start;
    size_t end;
  };

  /// Each of these matches the pattern from `item` on to the text from `at` on, and sets `end_`.
  bool match_rest(size_t item, size_t at);
  bool match_items(size_t item, size_t at);
  bool open_capture(size_t item, size_t at);
  bool close_capture(size_t item, size_t at);
  bool repeat(std::string_view set, size_t item, size_t at);

  /// Moves past `%b`, `%f` or a back reference, and says whether it matched.
  bool take_special(size_t& item, size_t& at);
  bool take_balanced(char opener, char closer, size_t& at);
  /// The character, class or set at `item`.
  std::string_view set_at(size_t item);
  bool accepts(std::string_view set, size_t at);
  char pattern_at(size_t item) const { return item < pattern_.size() ? pattern_[item] : '\0'; }

  lua_State* lua_;
  std::string_view pattern_;
  std::string_view text_;
  size_t start_ = 0;
  size_t end_ = 0;
  size_t steps_ = 0;
  int depth_ = 0;
  int capture_count_ = 0;
  std::array<Capture, LUA_MAXCAPTURES> captures_;
};

}  // namespace seawall::backend::lua
