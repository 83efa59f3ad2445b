#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "wire/buffer.h"
#include "wire/request.h"

namespace seawall::wire {

/// The requests that one call to the parser found. It is reused, so parsing allocates nothing.
class Batch {
 public:
  /// As many cache misses as a core can usefully overlap.
  static constexpr size_t capacity = 32;

  std::span<Request> requests() { return {requests_.data(), size_}; }
  /// How much of the input is used up once the request at `index` has run.
  size_t end_of(size_t index) const { return ends_[index]; }

 private:
  friend class RequestParser;

  std::array<Request, capacity> requests_;
  std::array<size_t, capacity> ends_{};
  size_t size_ = 0;
  std::vector<std::string_view> words_;
  /// An inline request, written again as RESP.
  Buffer rewritten_;
};

/// Parses a client's input: arrays of strings, and inline commands. A declared size costs nothing
/// until its bytes arrive, and a request that comes in many pieces is still read in linear time.
class RequestParser {
 public:
  struct Limits {
    size_t max_bulk = size_t{512} << 20;
    /// Until a client logs in it gets small requests only, and one at a time, since each may be
    /// the AUTH that lifts the limits for the next.
    bool authenticated = true;
  };

  struct Outcome {
    /// Blank lines and empty arrays at the front, which the caller drops before all else. Only
    /// ever given with an empty batch.
    size_t skipped = 0;
    /// What follows "Protocol error: ". Only ever given with an empty batch.
    std::string error;
  };

  /// Fills `batch` from the front of `input`. If it stays empty with nothing skipped, call again
  /// once the same input has grown.
  Outcome parse(std::string_view input, const Limits& limits, Batch& batch);

 private:
  Outcome parse_inline(std::string_view input, Batch& batch);
  Outcome check_array(std::string_view input, const Limits& limits);
  static bool add_array(std::string_view input, size_t& offset, size_t max_bulk, Batch& batch);

  /// How far `check_array` or `parse_inline` has read an unfinished request.
  size_t checked_ = 0;
  int64_t words_missing_ = 0;
};

}  // namespace seawall::wire
