#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "backend/commands/handler.h"
#include "wire/glob.h"

/// What SCAN, HSCAN, SSCAN and ZSCAN share.
namespace seawall::backend {

Result<uint64_t> parse_cursor(std::string_view word);
/// For any command that takes a pattern.
Result<wire::Glob> parse_glob(std::string_view word);

/// One call's options and its reply.
class ScanPage {
 public:
  /// Reads the options that follow the cursor. TYPE is one of them only `for_keys`.
  static Result<ScanPage> parse(Arguments& args, Reply& out, bool for_keys = false);

  std::optional<std::string_view> type() const { return type_; }
  /// Counts a name as seen. If it matches, writes it and returns true.
  bool add(std::string_view name);
  /// Writes the value that goes with the name just added.
  void add_value(std::string_view value);
  /// Counts a name as seen, and leaves it out.
  void skip() { ++seen_; }
  /// Call after each bucket: whether this call has done its share.
  bool full() { return seen_ >= count_ || ++buckets_ / 10 >= count_; }
  void finish(uint64_t cursor);

 private:
  explicit ScanPage(Reply& out) : out_(&out), mark_(out.mark()) {}

  Reply* out_;
  size_t mark_;
  std::optional<wire::Glob> pattern_;
  std::optional<std::string_view> type_;
  int64_t count_ = 10;
  int64_t seen_ = 0;
  int64_t buckets_ = 0;
  size_t written_ = 0;
};

}  // namespace seawall::backend
