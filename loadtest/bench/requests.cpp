#include "loadtest/bench/requests.h"

#include <fmt/core.h>

#include <cmath>

#include "wire/text.h"

namespace seawall::loadtest {
namespace {

constexpr size_t digits = 8;
constexpr uint32_t smallest_number = 10'000'000;

void write_digits(char* out, uint32_t number) {
  for (size_t end = digits; end > 0; end -= 2, number /= 100) {
    out[end - 2] = static_cast<char>('0' + number % 100 / 10);
    out[end - 1] = static_cast<char>('0' + number % 10);
  }
}

}  // namespace

Requests::Requests(const std::vector<Workload::Step>& steps, size_t keys, size_t value_bytes,
                   const std::string& script_sha)
    : keys_(keys) {
  for (const Workload::Step& step : steps) {
    std::vector<std::string> words = wire::split_words(step.command).value();
    Pattern pattern{fmt::format("*{}\r\n", words.size())};
    for (std::string& word : words) {
      std::optional<Fill> fill;
      if (word == "{key}" || word == "{same}") {
        fill = word == "{key}" ? Fill::key : Fill::same_key;
        word = fmt::format("{:0<{}}", key_prefix, key_bytes);
      } else if (word == "{number}") {
        fill = Fill::number;
        word.assign(digits, '0');
      } else if (word == "{value}") {
        word.assign(value_bytes, 'v');
      } else if (word == "{script}") {
        word = script_sha;
      }
      pattern.bytes += fmt::format("${}\r\n{}", word.size(), word);
      if (fill) pattern.blanks.push_back({pattern.bytes.size() - digits, *fill});
      pattern.bytes += "\r\n";
    }
    patterns_.insert(patterns_.end(), step.times, pattern);
  }
}

uint32_t Requests::random_below(size_t limit) {
  // Knuth's 64-bit linear congruential generator, of which only the good upper half is used.
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  return static_cast<uint32_t>(((random_ >> 32) * limit) >> 32);
}

void Requests::skew() { log_keys_ = std::log(static_cast<double>(keys_ + 1)); }

uint32_t Requests::random_key() {
  if (log_keys_ == 0) return random_below(keys_);
  constexpr size_t steps = size_t{1} << 31;
  return static_cast<uint32_t>(std::exp(log_keys_ * random_below(steps) / steps)) - 1;
}

template <class NextKey>
void Requests::append(const Pattern& pattern, std::string& out, NextKey next_key) {
  const size_t start = out.size();
  out += pattern.bytes;
  for (const Blank& blank : pattern.blanks) {
    if (blank.fill == Fill::key) last_key_ = next_key();
    write_digits(&out[start + blank.offset],
                 blank.fill == Fill::number ? smallest_number + random_below(9 * smallest_number)
                                            : last_key_);
  }
}

void Requests::append(size_t count, std::string& out) {
  for (; count > 0; --count) {
    append(patterns_[next_], out, [&] { return random_key(); });
    if (++next_ == patterns_.size()) next_ = 0;
  }
}

void Requests::append_cycle_for(uint32_t key, std::string& out) {
  for (const Pattern& pattern : patterns_) append(pattern, out, [&] { return key; });
}

}  // namespace seawall::loadtest
