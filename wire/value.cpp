#include "wire/value.h"

#include <charconv>

namespace seawall::wire {
namespace {

constexpr int max_depth = 128;
constexpr int64_t max_length = int64_t{1} << 40;
constexpr size_t max_line = size_t{1} << 20;

bool read_number(Element& element) {
  const auto [stop, error] =
      std::from_chars(element.text.begin(), element.text.end(), element.number);
  return error == std::errc() && stop == element.text.end();
}

/// Reads the length in a header, and turns a length of -1 into a null.
bool read_length(Element& element) {
  if (!read_number(element) || element.number < -1 || element.number > max_length) return false;
  element.text = {};
  if (element.number == -1) element = {};
  return true;
}

Parsed take_body(std::string_view& rest, Element& element) {
  const auto size = static_cast<size_t>(element.number);
  if (rest.size() < size + 2) return Parsed::incomplete;
  element.text = rest.substr(0, size);
  rest.remove_prefix(size + 2);
  return Parsed::complete;
}

Parsed take_content(std::string_view& rest, Element& element) {
  switch (static_cast<char>(element.kind)) {
    case '+':
    case '-':
    case ',':
    case '(':
    case '_': return Parsed::complete;
    case ':': return read_number(element) ? Parsed::complete : Parsed::malformed;
    case '#': element.number = element.text == "t"; return Parsed::complete;
    case '!': element.kind = Kind::error; [[fallthrough]];
    case '$':
    case '=':
      if (!read_length(element)) return Parsed::malformed;
      return element.kind == Kind::null ? Parsed::complete : take_body(rest, element);
    case '*':
    case '~':
    case '>': return read_length(element) ? Parsed::complete : Parsed::malformed;
    case '%':
    case '|':
      if (!read_length(element)) return Parsed::malformed;
      element.number *= 2;
      return Parsed::complete;
    default: return Parsed::malformed;
  }
}

bool take_value(std::string_view& input, Value& value, int depth) {
  Element element;
  if (depth > max_depth || take_element(input, element) != Parsed::complete) return false;
  value = {.kind = element.kind, .text = std::string(element.text)};
  if (element.kind == Kind::integer || element.kind == Kind::boolean) {
    value = {.kind = element.kind, .integer = element.number};
  }
  if (element.kind == Kind::verbatim) value.text.erase(0, std::string_view("txt:").size());
  if (!element.is_aggregate()) return true;
  for (int64_t index = 0; index < element.number; ++index) {
    if (!take_value(input, value.items.emplace_back(), depth + 1)) return false;
  }
  return element.kind != Kind::attribute || take_value(input, value, depth + 1);
}

/// The size of the reply at the front of `input`, if it is OK or a short string, and whole and
/// plainly right; else 0. Most of what passes through a cache is.
inline size_t size_of_usual(std::string_view input) {
  constexpr size_t longest_header = 8;
  constexpr std::string_view ok = "+OK\r\n";
  if (input.starts_with(ok)) return ok.size();
  if (input.size() < longest_header || input[0] != '$') return 0;
  size_t length = 0;
  size_t at = 1;
  for (; at < longest_header - 2 && input[at] >= '0' && input[at] <= '9'; ++at) {
    length = length * 10 + (input[at] - '0');
  }
  const size_t size = at + 2 + length + 2;
  return at > 1 && input[at] == '\r' && input[at + 1] == '\n' && size <= input.size() ? size : 0;
}

}  // namespace

Parsed take_element(std::string_view& input, Element& element) {
  // Most lines are a few bytes, for which a loop beats a call to memchr.
  size_t end = 1;
  while (end < input.size() && input[end] != '\r') ++end;
  if (end + 1 >= input.size()) return end > max_line ? Parsed::malformed : Parsed::incomplete;
  if (input[end + 1] != '\n') return Parsed::malformed;
  element = {.kind = static_cast<Kind>(input[0]), .text = {input.data() + 1, end - 1}};
  std::string_view rest(input.data() + end + 2, input.size() - end - 2);
  const Parsed parsed = take_content(rest, element);
  if (parsed == Parsed::complete) input = rest;
  return parsed;
}

Parsed ReplyFramer::frame(std::string_view input, size_t& size) {
  if (scanned_ == 0) {
    had_null_ = false;
    if (const size_t usual = size_of_usual(input); usual > 0) {
      size = usual;
      return Parsed::complete;
    }
  }
  std::string_view rest = input.substr(scanned_);
  while (missing_ > 0) {
    if (const size_t usual = size_of_usual(rest); usual > 0) {
      rest.remove_prefix(usual);
      --missing_;
      continue;
    }
    Element element;
    if (const Parsed parsed = take_element(rest, element); parsed != Parsed::complete) {
      scanned_ = input.size() - rest.size();
      return parsed;
    }
    // An attribute comes before a reply, and is not one itself.
    if (element.kind != Kind::attribute) --missing_;
    had_null_ |= element.kind == Kind::null;
    if (element.is_aggregate()) missing_ += element.number;
    if (missing_ > max_length) return Parsed::malformed;
  }
  size = input.size() - rest.size();
  scanned_ = 0;
  missing_ = 1;
  return Parsed::complete;
}

std::string_view take_reply(std::string_view& input) {
  size_t size = input.size();
  ReplyFramer().frame(input, size);
  const std::string_view reply = input.substr(0, size);
  input.remove_prefix(size);
  return reply;
}

std::optional<Value> parse_value(std::string_view input) {
  Value value;
  if (!take_value(input, value, 0)) return std::nullopt;
  return value;
}

}  // namespace seawall::wire
