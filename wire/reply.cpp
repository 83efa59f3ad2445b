#include "wire/reply.h"

#include <algorithm>
#include <array>

#include "wire/numbers.h"

namespace seawall::wire {

void Reply::boolean(bool value) { resp3() ? raw(value ? "#t\r\n" : "#f\r\n") : integer(value); }

void Reply::real(double value) { real_text(NumberText(value)); }

void Reply::verbatim(std::string_view text, std::string_view format) {
  if (!resp3()) return bulk(text);
  header('=', format.size() + 1 + text.size());
  raw(format);
  raw(":");
  raw(text);
  raw("\r\n");
}

void Reply::bulk_integer(int64_t value) { bulk(NumberText(value)); }

void Reply::bulks(std::span<const std::string_view> strings) {
  array(strings.size());
  for (const std::string_view string : strings) bulk(string);
}

char* Reply::put_digits(char* at, int64_t value) {
  return std::to_chars(at, at + max_header - 3, value).ptr;
}

void Reply::header_at(size_t mark, char type, size_t count) {
  std::array<char, max_header> text;
  buffer_->insert(mark, {text.data(), put_header(text.data(), type, count)});
}

// A line may quote what a client sent, and a line break in that would forge a reply.
void Reply::line(char type, std::string_view text) {
  char* const start = buffer_->prepare(text.size() + 3);
  *start = type;
  char* end = std::replace_copy_if(
      text.begin(), text.end(), start + 1, [](char byte) { return byte == '\r' || byte == '\n'; },
      ' ');
  buffer_->commit(put_line_end(end) - start);
}

}  // namespace seawall::wire
