// The struct library: numbers and strings to and from fixed binary layouts.

#include <algorithm>
#include <bit>
#include <cctype>
#include <optional>
#include <string>

#include "backend/scripting/sandbox.h"

namespace seawall::backend::lua {
namespace {

struct Field {
  /// The format's letter; every integer is 'i' or, without a sign, 'I'.
  char kind;
  /// 0 if the value decides.
  size_t size;
};

/// Reads the format in argument 1, keeping its byte order and alignment.
class Layout {
 public:
  explicit Layout(lua_State* lua) : lua_(lua), rest_(luaL_checkstring(lua, 1)) {}

  std::optional<Field> next() {
    while (*rest_ != '\0') {
      const char letter = *rest_++;
      const char integer = std::isupper(static_cast<unsigned char>(letter)) ? 'I' : 'i';
      switch (letter) {
        case 'b':
        case 'B': return Field{integer, 1};
        case 'h':
        case 'H': return Field{integer, 2};
        case 'l':
        case 'L':
        case 'T': return Field{integer, 8};
        case 'i':
        case 'I': return Field{integer, integer_size()};
        case 'f': return Field{letter, sizeof(float)};
        case 'd': return Field{letter, sizeof(double)};
        case 'x': return Field{letter, 1};
        case 'c': return Field{letter, number_or(1)};
        case 's': return Field{letter, 0};
        default: set_option(letter);
      }
    }
    return std::nullopt;
  }

  size_t padding(size_t offset, Field field) const {
    if (field.size == 0 || field.kind == 'c') return 0;
    const size_t mask = std::min(field.size, alignment_) - 1;
    return (mask + 1 - (offset & mask)) & mask;
  }

  void write(std::string& out, uint64_t bits, size_t size) const {
    for (size_t byte = 0; byte < size; ++byte) {
      const size_t shift = shift_of(byte, size);
      out += static_cast<char>(shift < 64 ? bits >> shift : 0);
    }
  }

  uint64_t read(std::string_view bytes) const {
    uint64_t bits = 0;
    for (size_t byte = 0; byte < bytes.size(); ++byte) {
      const size_t shift = shift_of(byte, bytes.size());
      if (shift < 64) bits |= uint64_t{static_cast<uint8_t>(bytes[byte])} << shift;
    }
    return bits;
  }

 private:
  size_t shift_of(size_t byte, size_t size) const {
    return 8 * (big_endian_ ? size - 1 - byte : byte);
  }

  void set_option(char letter) {
    if (letter == '>' || letter == '<') {
      big_endian_ = letter == '>';
    } else if (letter == '!') {
      alignment_ = number_or(alignof(double));
      if (!std::has_single_bit(alignment_)) {
        luaL_error(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
      }
    } else if (letter != ' ') {
      luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", letter));
    }
  }

  size_t integer_size() {
    constexpr int largest = 32;
    const auto size = static_cast<int>(number_or(sizeof(int)));
    if (size > largest)
      luaL_error(lua_, "integral size %d is larger than limit of %d", size, largest);
    return size;
  }

  size_t number_or(size_t fallback) {
    const auto at_digit = [this] { return *rest_ >= '0' && *rest_ <= '9'; };
    if (!at_digit()) return fallback;
    size_t number = 0;
    while (at_digit()) {
      number = 10 * number + (*rest_++ - '0');
      if (number > INT_MAX) luaL_error(lua_, "integral size overflow");
    }
    return number;
  }

  lua_State* lua_;
  const char* rest_;
  bool big_endian_ = std::endian::native == std::endian::big;
  size_t alignment_ = 1;
};

uint64_t to_bits(Field field, double number) {
  if (field.kind == 'f') return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (field.kind == 'd') return std::bit_cast<uint64_t>(number);
  return number >= 0x1p63 && number < 0x1p64 ? static_cast<uint64_t>(number) : to_int64(number);
}

double to_number(Field field, uint64_t bits) {
  if (field.kind == 'f') return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (field.kind == 'd') return std::bit_cast<double>(bits);
  if (field.kind == 'I') return static_cast<double>(bits);
  const size_t spare = 64 - 8 * std::clamp<size_t>(field.size, 1, 8);
  return static_cast<double>(static_cast<int64_t>(bits << spare) >> spare);
}

int pack(lua_State* lua) {
  Layout layout(lua);
  std::string out;
  int argument = 1;
  while (const auto field = layout.next()) {
    out.append(layout.padding(out.size(), *field), '\0');
    if (field->kind == 'x') {
      out += '\0';
    } else if (field->kind == 'c' || field->kind == 's') {
      const std::string_view text = check_text(lua, ++argument);
      luaL_argcheck(lua, text.size() >= field->size, argument + 1, "string too short");
      append_packed(lua, out, field->size == 0 ? text : text.substr(0, field->size));
      if (field->kind == 's') out += '\0';
    } else {
      layout.write(out, to_bits(*field, luaL_checknumber(lua, ++argument)), field->size);
    }
    // Checks the limits for the few bytes that were added otherwise.
    append_packed(lua, out, {});
  }
  push(lua, out);
  return 1;
}

/// Returns the values, and then the position after them.
int unpack(lua_State* lua) {
  Layout layout(lua);
  const std::string_view data = check_text(lua, 2);
  const lua_Integer start = luaL_optinteger(lua, 3, 1);
  luaL_argcheck(lua, start > 0, 3, "offset must be 1 or greater");
  size_t at = start - 1;
  const auto take = [&](size_t size) {
    luaL_argcheck(lua, at <= data.size() && size <= data.size() - at, 2, "data string too short");
    at += size;
    return data.substr(at - size, size);
  };
  const int base = lua_gettop(lua);
  while (const auto field = layout.next()) {
    luaL_checkstack(lua, 2, "too many results");
    take(layout.padding(at, *field));
    if (field->kind == 'x') {
      take(1);
    } else if (field->kind == 's') {
      const size_t end = data.find('\0', at);
      if (end == std::string_view::npos) return luaL_error(lua, "unfinished string in data");
      push(lua, take(end - at));
      take(1);
    } else if (field->kind != 'c') {
      lua_pushnumber(lua, to_number(*field, layout.read(take(field->size))));
    } else if (field->size > 0) {
      push(lua, take(field->size));
    } else if (lua_gettop(lua) > base && lua_isnumber(lua, -1)) {
      push(lua, take(to_int64(lua_tonumber(lua, -1))));
      lua_replace(lua, -2);
    } else {
      return luaL_error(lua, "format 'c0' needs a previous size");
    }
  }
  lua_pushnumber(lua, at + 1);
  return lua_gettop(lua) - base;
}

int size(lua_State* lua) {
  Layout layout(lua);
  size_t total = 0;
  while (const auto field = layout.next()) {
    luaL_argcheck(lua, field->kind != 's', 1, "options 's' has no fixed size");
    luaL_argcheck(lua, field->kind != 'c' || field->size > 0, 1, "options 'c0' has no fixed size");
    total += layout.padding(total, *field) + field->size;
  }
  lua_pushnumber(lua, total);
  return 1;
}

}  // namespace

void push_struct(lua_State* lua) {
  lua_newtable(lua);
  add_functions(lua, {{"pack", pack}, {"unpack", unpack}, {"size", size}});
}

}  // namespace seawall::backend::lua
