#pragma once

#include <cstdint>
#include <string_view>

namespace seawall::proxy {

/// Reads a binary message. Past its end everything reads as zero or empty, and `ok` turns false.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool more() const { return !rest_.empty(); }

  std::string_view take(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    const std::string_view taken = ok_ ? rest_.substr(0, size) : std::string_view();
    rest_ = ok_ ? rest_.substr(size) : std::string_view();
    return taken;
  }
  char letter() { return static_cast<char>(big_endian(1)); }
  /// Text that ends with a zero byte.
  std::string_view terminated() {
    const std::string_view text = take(rest_.find('\0'));
    take(1);
    return text;
  }

  uint64_t big_endian(size_t size) {
    uint64_t number = 0;
    for (const unsigned char byte : take(size)) number = number << 8 | byte;
    return number;
  }
  uint64_t little_endian(size_t size) {
    const std::string_view bytes = take(size);
    uint64_t number = 0;
    for (size_t at = bytes.size(); at-- > 0;)
      number = number << 8 | static_cast<uint8_t>(bytes[at]);
    return number;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace seawall::proxy
