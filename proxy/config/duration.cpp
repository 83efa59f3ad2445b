#include "proxy/config/duration.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "wire/log.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

struct Unit {
  std::string_view name;
  int64_t millis;
};

constexpr std::array<Unit, 5> units{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr double longest = 100 * 365.0 * units[0].millis;
constexpr std::string_view digits = "0123456789.";

std::string_view take_until(std::string_view& text, size_t end) {
  const std::string_view front = text.substr(0, end);
  text.remove_prefix(front.size());
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return front;
}

}  // namespace

Result<Millis> parse_duration(std::string_view text) {
  double total = 0;
  std::string_view rest = text;
  do {
    const auto count = wire::parse_double(take_until(rest, rest.find_first_not_of(digits)));
    const std::string_view name = take_until(rest, rest.find_first_of("0123456789. "));
    const auto* unit = std::find_if(units.begin(), units.end(),
                                    [&](Unit known) { return wire::is_word(name, known.name); });
    if (!count || unit == units.end()) {
      return fail(
          R"({} is not a duration: give a number and a unit (ms, s, m, h or d), as in "2s")",
          log::quoted(text));
    }
    total += *count * static_cast<double>(unit->millis);
  } while (!rest.empty());

  if (total > longest) return fail("{} is longer than a hundred years", log::quoted(text));
  if (total > 0 && total < 1) return fail("{} is shorter than a millisecond", log::quoted(text));
  return Millis(std::llround(total));
}

std::string format_duration(Millis duration) {
  if (duration == Millis::zero()) return "0s";
  const Unit unit = *std::find_if(units.begin(), units.end(),
                                  [&](Unit known) { return duration.count() % known.millis == 0; });
  return fmt::format("{}{}", duration.count() / unit.millis, unit.name);
}

}  // namespace seawall::proxy
