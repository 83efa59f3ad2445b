#include "backend/scripting/pattern.h"

#include <cctype>

#include "backend/scripting/interpreter.h"

namespace seawall::backend::lua {
namespace {

constexpr int deepest = 5000;
constexpr size_t steps_between_checks = 20'000;

bool is_in_class(unsigned char name, unsigned char byte) {
  const auto verdict = [name](int member) { return (member != 0) != (name < 'a'); };
  switch (std::tolower(name)) {
    case 'a': return verdict(std::isalpha(byte));
    case 'c': return verdict(std::iscntrl(byte));
    case 'd': return verdict(std::isdigit(byte));
    case 'l': return verdict(std::islower(byte));
    case 'p': return verdict(std::ispunct(byte));
    case 's': return verdict(std::isspace(byte));
    case 'u': return verdict(std::isupper(byte));
    case 'w': return verdict(std::isalnum(byte));
    case 'x': return verdict(std::isxdigit(byte));
    case 'z': return verdict(byte == 0);
    default: return name == byte;
  }
}

/// `set` has its brackets.
bool is_in_brackets(std::string_view set, unsigned char byte) {
  const bool negated = set[1] == '^';
  const auto letter = [set](size_t at) { return static_cast<unsigned char>(set[at]); };
  bool found = false;
  for (size_t at = negated ? 2 : 1; at + 1 < set.size() && !found; ++at) {
    if (set[at] == '%') {
      found = is_in_class(letter(++at), byte);
    } else if (set[at + 1] == '-' && at + 3 < set.size()) {
      found = letter(at) <= byte && byte <= letter(at + 2);
      at += 2;
    } else {
      found = letter(at) == byte;
    }
  }
  return found != negated;
}

}  // namespace

std::optional<size_t> Matcher::match_at(size_t start) {
  start_ = start;
  capture_count_ = 0;
  return match_rest(0, start) ? std::optional(end_) : std::nullopt;
}

void Matcher::spend(size_t steps) {
  steps_ += steps;
  if (steps_ < steps_between_checks) return;
  steps_ = 0;
  Interpreter::of(lua_).check_time(lua_);
}

bool Matcher::match_rest(size_t item, size_t at) {
  if (++depth_ > deepest) luaL_error(lua_, "pattern too complex");
  spend(1);
  const bool matched = match_items(item, at);
  --depth_;
  return matched;
}

bool Matcher::match_items(size_t item, size_t at) {
  while (item < pattern_.size()) {
    const char first = pattern_[item];
    const char second = pattern_at(item + 1);
    if (first == '(') return open_capture(item + 1, at);
    if (first == ')') return close_capture(item + 1, at);
    if (first == '$' && second == '\0') {
      if (at < text_.size()) return false;
      break;
    }
    if (first == '%' && (second == 'b' || second == 'f' || (second >= '0' && second <= '9'))) {
      if (!take_special(item, at)) return false;
      continue;
    }
    const std::string_view set = set_at(item);
    item += set.size();
    const char suffix = pattern_at(item);
    if (suffix == '*' || suffix == '+' || suffix == '-') return repeat(set, item, at);
    const bool accepted = accepts(set, at);
    if (suffix == '?') {
      ++item;
      if (accepted && match_rest(item, at + 1)) return true;
    } else if (accepted) {
      ++at;
    } else {
      return false;
    }
  }
  end_ = at;
  return true;
}

bool Matcher::repeat(std::string_view set, size_t item, size_t at) {
  const char suffix = pattern_[item++];
  if (suffix == '-') {
    while (!match_rest(item, at)) {
      if (!accepts(set, at++)) return false;
    }
    return true;
  }
  const size_t shortest = suffix == '+' ? at + 1 : at;
  while (accepts(set, at)) ++at;
  for (size_t past = at + 1; past > shortest; --past) {
    if (match_rest(item, past - 1)) return true;
  }
  return false;
}

bool Matcher::open_capture(size_t item, size_t at) {
  if (capture_count_ == LUA_MAXCAPTURES) luaL_error(lua_, "too many captures");
  const bool is_position = pattern_at(item) == ')';
  captures_[capture_count_++] = {is_position ? Capture::State::position : Capture::State::open, at,
                                 at};
  if (match_rest(is_position ? item + 1 : item, at)) return true;
  --capture_count_;
  return false;
}

bool Matcher::close_capture(size_t item, size_t at) {
  for (int index = capture_count_ - 1; index >= 0; --index) {
    Capture& capture = captures_[index];
    if (capture.state != Capture::State::open) continue;
    capture = {Capture::State::closed, capture.start, at};
    if (match_rest(item, at)) return true;
    capture.state = Capture::State::open;
    return false;
  }
  return luaL_error(lua_, "invalid pattern capture") != 0;
}

bool Matcher::take_special(size_t& item, size_t& at) {
  const char kind = pattern_[item + 1];
  item += 2;
  if (kind == 'b') {
    item += 2;
    if (item > pattern_.size()) luaL_error(lua_, "unbalanced pattern");
    return take_balanced(pattern_[item - 2], pattern_[item - 1], at);
  }
  if (kind == 'f') {
    if (pattern_at(item) != '[') luaL_error(lua_, "missing '[' after '%%f' in pattern");
    const std::string_view set = set_at(item);
    item += set.size();
    return !is_in_brackets(set, at > 0 ? text_[at - 1] : '\0') &&
           is_in_brackets(set, at < text_.size() ? text_[at] : '\0');
  }
  const int index = kind - '1';
  if (index < 0 || index >= capture_count_ || captures_[index].state == Capture::State::open) {
    luaL_error(lua_, "invalid capture index");
  }
  const Capture& capture = captures_[index];
  const std::string_view captured = text_.substr(capture.start, capture.end - capture.start);
  spend(1 + captured.size());
  if (capture.state == Capture::State::position || !text_.substr(at).starts_with(captured))
    return false;
  at += captured.size();
  return true;
}

bool Matcher::take_balanced(char opener, char closer, size_t& at) {
  if (at == text_.size() || text_[at++] != opener) return false;
  size_t open = 1;
  for (; open > 0 && at < text_.size(); ++at) {
    spend(1);
    if (text_[at] == closer) {
      --open;
    } else if (text_[at] == opener) {
      ++open;
    }
  }
  return open == 0;
}

std::string_view Matcher::set_at(size_t item) {
  size_t size = 1;
  if (pattern_[item] == '%') {
    if (item + ++size > pattern_.size()) luaL_error(lua_, "malformed pattern (ends with '%%')");
  } else if (pattern_[item] == '[') {
    // The first member may be a closing bracket.
    const size_t first = item + (pattern_at(item + 1) == '^' ? 2 : 1);
    size_t at = first;
    for (; at == first || pattern_at(at) != ']'; at += pattern_at(at) == '%' ? 2 : 1) {
      if (at >= pattern_.size()) luaL_error(lua_, "malformed pattern (missing ']')");
    }
    size = at + 1 - item;
  }
  spend(size);
  return pattern_.substr(item, size);
}

bool Matcher::accepts(std::string_view set, size_t at) {
  if (at >= text_.size()) return false;
  spend(set.size());
  if (set.size() == 1) return set[0] == '.' || set[0] == text_[at];
  return set[0] == '%' ? is_in_class(set[1], text_[at]) : is_in_brackets(set, text_[at]);
}

void Matcher::push_capture(int index) const {
  if (index >= capture_count_) {
    if (index > 0) luaL_error(lua_, "invalid capture index");
    return push(lua_, text_.substr(start_, end_ - start_));
  }
  const Capture& capture = captures_[index];
  if (capture.state == Capture::State::open) luaL_error(lua_, "unfinished capture");
  capture.state == Capture::State::position
      ? lua_pushinteger(lua_, static_cast<lua_Integer>(capture.start + 1))
      : push(lua_, text_.substr(capture.start, capture.end - capture.start));
}

int Matcher::push_captures(bool whole_if_none) const {
  const int count = capture_count_ == 0 && whole_if_none ? 1 : capture_count_;
  luaL_checkstack(lua_, count, "too many captures");
  for (int index = 0; index < count; ++index) push_capture(index);
  return count;
}

}  // namespace seawall::backend::lua
