#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "wire/buffer.h"

namespace seawall::wire {

enum class Protocol : uint8_t { resp2 = 2, resp3 = 3 };

/// Writes replies to a buffer, each in the form that the client's protocol has for it.
/// An aggregate is its header followed by that many replies (twice as many for a map).
class Reply {
 public:
  /// No one reply grows past this. A client that asks for more is disconnected.
  static constexpr size_t max_size = size_t{1} << 30;

  Reply(Buffer& buffer, Protocol protocol) : buffer_(&buffer), protocol_(protocol) {}

  Protocol protocol() const { return protocol_; }
  bool resp3() const { return protocol_ == Protocol::resp3; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }
  Buffer& buffer() const { return *buffer_; }
  /// Once true, strings are dropped and the client is lost. A loop whose count the client chose
  /// must stop then.
  bool overflowed() const { return buffer_->size() > max_size; }

  void ok() { raw("+OK\r\n"); }
  void status(std::string_view text) { line('+', text); }
  /// `text` starts with the error's code, as in "ERR syntax error".
  void error(std::string_view text) { line('-', text); }
  void integer(int64_t value) { header(':', value); }
  void null() { resp3() ? raw("_\r\n") : raw("$-1\r\n"); }
  void null_array() { resp3() ? raw("_\r\n") : raw("*-1\r\n"); }
  void boolean(bool value);
  /// A double; a string in RESP2.
  void real(double value);
  void real_text(std::string_view text) { resp3() ? line(',', text) : bulk(text); }
  /// Text for people to read; a string in RESP2.
  void verbatim(std::string_view text, std::string_view format = "txt");

  void bulk(std::string_view bytes) {
    if (overflowed()) [[unlikely]]
      return;
    char* const start = buffer_->prepare(max_header + bytes.size() + 2);
    char* at = put_header(start, '$', static_cast<int64_t>(bytes.size()));
    if (!bytes.empty()) std::memcpy(at, bytes.data(), bytes.size());
    buffer_->commit(put_line_end(at + bytes.size()) - start);
  }
  void bulk_integer(int64_t value);
  /// An array of strings, which is also the form of a request.
  void bulks(std::span<const std::string_view> strings);

  void array(size_t count) { header('*', count); }
  void map(size_t pairs) { resp3() ? header('%', pairs) : array(2 * pairs); }
  void set(size_t count) { header(resp3() ? '~' : '*', count); }
  void push(size_t count) { header(resp3() ? '>' : '*', count); }

  /// For a count that is known only afterwards: take a mark, write the elements, then call
  /// `array_at` or the like with it. Marks nest.
  size_t mark() const { return buffer_->size(); }
  void array_at(size_t mark, size_t count) { header_at(mark, '*', count); }
  void set_at(size_t mark, size_t count) { header_at(mark, resp3() ? '~' : '*', count); }
  void map_at(size_t mark, size_t pairs) {
    resp3() ? header_at(mark, '%', pairs) : array_at(mark, 2 * pairs);
  }
  /// Takes back all that was written since `mark`.
  void rewind(size_t mark) { buffer_->truncate(mark); }

  /// Bytes that are RESP already.
  void raw(std::string_view bytes) { buffer_->append(bytes); }

 private:
  static constexpr size_t max_header = 24;

  static char* put_line_end(char* at) {
    at[0] = '\r';
    at[1] = '\n';
    return at + 2;
  }
  static char* put_header(char* at, char type, int64_t value) {
    *at++ = type;
    if (static_cast<uint64_t>(value) >= 100) return put_line_end(put_digits(at, value));
    if (value >= 10) *at++ = static_cast<char>('0' + value / 10);
    *at++ = static_cast<char>('0' + value % 10);
    return put_line_end(at);
  }
  static char* put_digits(char* at, int64_t value);

  void header(char type, int64_t value) {
    char* const start = buffer_->prepare(max_header);
    buffer_->commit(put_header(start, type, value) - start);
  }
  void header_at(size_t mark, char type, size_t count);
  void line(char type, std::string_view text);

  Buffer* buffer_;
  Protocol protocol_;
};

}  // namespace seawall::wire
