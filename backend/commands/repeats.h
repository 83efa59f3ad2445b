#pragma once

#include <string_view>
#include <unordered_set>

#include "backend/commands/context.h"

namespace seawall::backend {

/// A few bytes of a request can name a large value once more, so work that is in proportion to what
/// is stored could be multiplied without end. This counts the stored bytes that a request goes
/// through, and limits those that it has been through before. What a log holds has run once, and
/// must run again.
class Repeats {
 public:
  /// Anything smaller costs little more than the word that names it.
  static constexpr size_t large = 1024;
  static constexpr size_t most_bytes = size_t{64} << 20;

  explicit Repeats(const Context& ctx) : is_limited_(!ctx.replaying) {}

  /// What is stored is known by its address.
  void add(const void* stored, size_t bytes) {
    total_ += bytes;
    if (bytes >= large && total_ > unwatched) [[unlikely]]
      note(stored, bytes);
  }
  void add(std::string_view stored) { add(stored.data(), stored.size()); }

  size_t total() const { return total_; }
  /// Repeats may always double the work.
  Status check() const {
    if (repeated_ <= most_bytes || repeated_ <= distinct_ || !is_limited_) [[likely]]
      return {};
    return excess();
  }

 private:
  /// An ordinary request stays below this, and so allocates nothing here.
  static constexpr size_t unwatched = size_t{1} << 20;

  void note(const void* stored, size_t bytes);
  static Error excess();

  bool is_limited_;
  size_t total_ = 0;
  size_t distinct_ = 0;
  size_t repeated_ = 0;
  std::unordered_set<const void*> seen_;
};

}  // namespace seawall::backend
