#include "wire/request_parser.h"

#include <fmt/core.h>

#include <climits>

#include "wire/numbers.h"
#include "wire/reply.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

constexpr size_t max_line = 64 * 1024;
constexpr int64_t max_words_before_login = 10;
constexpr int64_t max_bulk_before_login = 16 * 1024;
constexpr size_t usual_words = 1024;

/// Reads a header such as "$12\r\n" and moves past it, if it is whole and well formed.
inline bool take_header(const char*& at, const char* end, char type, size_t& number) {
  constexpr int max_digits = 18;
  if (end - at < 4 || *at != type) return false;
  const char* digit = at + 1;
  number = static_cast<unsigned char>(*digit++ - '0');
  if (number > 9) return false;
  while (*digit != '\r') {
    const size_t value = static_cast<unsigned char>(*digit++ - '0');
    if (value > 9 || number == 0 || end - digit < 2 || digit - at > max_digits) return false;
    number = number * 10 + value;
  }
  at = digit + 2;
  return true;
}

/// The text of the header at the front of `input`, if all of its line is there.
std::optional<std::string_view> header_text(std::string_view input) {
  const size_t end = input.find('\r');
  if (end == std::string_view::npos || end + 1 == input.size()) return std::nullopt;
  return input.substr(0, end);
}

}  // namespace

// The fast path takes only what is whole and plainly right. When it takes nothing, the slow path
// finds out whether the first request is unfinished, empty or wrong.
RequestParser::Outcome RequestParser::parse(std::string_view input, const Limits& limits,
                                            Batch& batch) {
  batch.size_ = 0;
  batch.words_.clear();
  if (batch.words_.capacity() != usual_words) [[unlikely]] {
    batch.words_ = std::vector<std::string_view>();
    batch.words_.reserve(usual_words);
  }
  if (input.empty()) return {};
  if (input.front() != '*') return parse_inline(input, batch);
  if (checked_ > 0 || !limits.authenticated) {
    Outcome outcome = check_array(input, limits);
    if (checked_ > 0 || outcome.skipped > 0 || !outcome.error.empty()) return outcome;
  }
  const size_t max_bulk = limits.max_bulk;
  const size_t most = limits.authenticated ? Batch::capacity : 1;
  for (size_t offset = 0; batch.size_ < most && add_array(input, offset, max_bulk, batch);) {
  }
  return batch.size_ > 0 ? Outcome{} : check_array(input, limits);
}

[[gnu::always_inline]] inline bool RequestParser::add_array(std::string_view input, size_t& offset,
                                                            size_t max_bulk, Batch& batch) {
  const char* const start = input.data() + offset;
  const char* const end = input.data() + input.size();
  const char* at = start;
  size_t count = 0;
  if (!take_header(at, end, '*', count) || count == 0) return false;
  // The words of earlier requests must not move, so only a batch's first may grow the list.
  std::vector<std::string_view>& words = batch.words_;
  const size_t first = words.size();
  if (first > 0 && count > words.capacity() - first) return false;
  for (size_t word = 0; word < count; ++word) {
    size_t size = 0;
    if (!take_header(at, end, '$', size)) return false;
    if (size > max_bulk || static_cast<size_t>(end - at) < size + 2) return false;
    words.emplace_back(at, size);
    at += size + 2;
  }
  const Args args(words.data() + first, count);
  offset = at - input.data();
  // Field by field: copying a temporary would load it wider than it was stored, which stalls.
  Request& request = batch.requests_[batch.size_];
  request.command = &find_command(args);
  request.args = args;
  request.raw = {start, at};
  request.key_hash = 0;
  request.wants_prefetch = false;
  batch.ends_[batch.size_++] = offset;
  return true;
}

// Leaves `checked_` at 0 unless the request is unfinished.
RequestParser::Outcome RequestParser::check_array(std::string_view input, const Limits& limits) {
  if (checked_ == 0) {
    const auto header = header_text(input);
    if (!header) return {.error = input.size() > max_line ? "too big mbulk count string" : ""};
    const auto count = parse_integer(header->substr(1));
    if (!count || *count > INT_MAX) return {.error = "invalid multibulk length"};
    if (*count <= 0) return {.skipped = header->size() + 2};
    if (!limits.authenticated && *count > max_words_before_login) {
      return {.error = "unauthenticated multibulk length"};
    }
    checked_ = header->size() + 2;
    words_missing_ = *count;
  }
  for (; words_missing_ > 0; --words_missing_) {
    const std::string_view rest = input.substr(checked_);
    const auto header = header_text(rest);
    if (!header) return {.error = rest.size() > max_line ? "too big bulk count string" : ""};
    if (rest[0] != '$') return {.error = fmt::format("expected '$', got '{}'", rest[0])};
    const int64_t size = parse_integer(header->substr(1)).value_or(-1);
    if (static_cast<size_t>(size) > limits.max_bulk) return {.error = "invalid bulk length"};
    if (!limits.authenticated && size > max_bulk_before_login) {
      return {.error = "unauthenticated bulk length"};
    }
    const size_t whole = header->size() + 2 + size + 2;
    if (rest.size() < whole) return {};
    checked_ += whole;
  }
  checked_ = 0;
  return {};
}

RequestParser::Outcome RequestParser::parse_inline(std::string_view input, Batch& batch) {
  const size_t end = input.find('\n', checked_);
  checked_ = end == std::string_view::npos ? input.size() : 0;
  if (std::min(end, input.size()) > max_line) return {.error = "too big inline request"};
  if (end == std::string_view::npos) return {};
  const auto words = split_words(input.substr(0, end));
  if (!words) return {.error = "unbalanced quotes in request"};
  if (words->empty()) return {.skipped = end + 1};
  batch.rewritten_.clear();
  Reply writer(batch.rewritten_, Protocol::resp2);
  writer.array(words->size());
  for (const std::string& word : *words) writer.bulk(word);
  size_t offset = 0;
  add_array(batch.rewritten_.view(), offset, max_line, batch);
  batch.ends_[0] = end + 1;
  return {};
}

}  // namespace seawall::wire
