#include "proxy/config/nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "wire/text.h"

namespace seawall::proxy {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = diagonal + (wire::to_lower(letter) == to[at - 1] ? 0 : 2);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest(std::string_view given, const std::vector<std::string_view>& names) {
  const auto remoteness = [&](std::string_view name) {
    return static_cast<double>(edit_distance(given, name)) /
           static_cast<double>(given.size() + name.size());
  };
  return *std::min_element(names.begin(), names.end(), [&](auto left, auto right) {
    return remoteness(left) < remoteness(right);
  });
}

}  // namespace seawall::proxy
