#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace seawall::filters {

inline constexpr size_t line_bytes = 64;
inline constexpr size_t line_words = line_bytes / sizeof(uint64_t);

/// A zeroed array that starts on a cache line, which many threads may read while one writes.
class Words {
 public:
  /// Empty if the memory cannot be had.
  explicit Words(size_t count);
  Words(const Words& other);
  Words(Words&& other) = default;

  bool empty() const { return !words_; }
  size_t bytes() const { return count_ * sizeof(uint64_t); }
  const uint64_t* data() const { return words_.get(); }
  std::string_view view() const { return {reinterpret_cast<const char*>(data()), bytes()}; }
  void assign(std::string_view all) { all.copy(reinterpret_cast<char*>(words_.get()), bytes()); }

  uint64_t load(size_t index) const {
    return std::atomic_ref(words_.get()[index]).load(std::memory_order_acquire);
  }
  void store(size_t index, uint64_t word) {
    std::atomic_ref(words_.get()[index]).store(word, std::memory_order_release);
  }

 private:
  struct Free {
    void operator()(uint64_t* words) const { std::free(words); }
  };
  size_t count_;
  std::unique_ptr<uint64_t, Free> words_;
};

}  // namespace seawall::filters
