#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

#include "wire/buffer.h"
#include "wire/result.h"

/// The primitives of Redis's RDB format: lengths, and strings that may be integers or compressed.
namespace seawall::backend::rdb {

static_assert(std::endian::native == std::endian::little);

/// A payload may unpack to far more than its size. This is asked before each piece, with about the
/// bytes that it will take, and its error ends the reading.
using Allowance = std::function<Status(size_t bytes)>;

/// Reads bytes that anyone may have written: it never passes their end, and allocates no more than
/// they can really unpack to.
class Reader {
 public:
  explicit Reader(std::string_view bytes, const Allowance* allowance = nullptr)
      : rest_(bytes), allowance_(allowance) {}

  const Allowance* allowance() const { return allowance_; }
  /// Asks the allowance, if there is one, for a string or a member of this size.
  Status claim(size_t bytes) const {
    constexpr size_t overhead = 32;
    return allowance_ ? (*allowance_)(bytes + overhead) : Status();
  }

  size_t remaining() const { return rest_.size(); }

  Result<std::string_view> bytes(uint64_t count);
  Result<uint8_t> byte() { return TRY(bytes(1))[0]; }
  /// Integers of 1 to 8 bytes.
  Result<uint64_t> little_endian(size_t width);
  Result<int64_t> signed_little_endian(size_t width);
  Result<uint64_t> big_endian(size_t width);

  Result<uint64_t> length();
  /// A view of the input, or of `scratch` if the string had to be unpacked.
  Result<std::string_view> string(std::string& scratch);

 private:
  Result<uint64_t> length_after(uint8_t first);
  Result<std::string_view> decompress(std::string& scratch);

  std::string_view rest_;
  const Allowance* allowance_;
};

/// Appends to a string.
class Writer {
 public:
  explicit Writer(std::string& out, bool compress = true) : out_(out), compress_(compress) {}

  void bytes(std::string_view bytes) { out_ += bytes; }
  void byte(uint8_t value) { out_ += static_cast<char>(value); }
  void little_endian(uint64_t value, size_t width);
  void big_endian(uint64_t value, size_t width);

  void length(uint64_t value);
  void string(std::string_view text);

 private:
  bool put_as_integer(std::string_view text);
  bool put_compressed(std::string_view text);

  std::string& out_;
  wire::Buffer scratch_;
  bool compress_;
};

/// The CRC-64 that ends a DUMP payload or an RDB file.
uint64_t checksum(std::string_view bytes, uint64_t so_far = 0);

}  // namespace seawall::backend::rdb
