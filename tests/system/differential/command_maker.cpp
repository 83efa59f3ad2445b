#include "tests/system/differential/command_maker.h"

#include <map>
#include <sstream>

namespace seawall::test {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

// Each kind of key is now and then one of another type.
const std::map<std::string, std::string_view> choices_of_kind = {
    {"%key", "a0|a1|h0|h1|l0|l1|s0|s1|z0|z1|x0|missing"},
    {"%string", "a0|a0|a0|a1|a1|a1|a2|a2|a2|%key"},
    {"%hash", "h0|h0|h0|h1|h1|h1|h2|%key"},
    {"%list", "l0|l0|l0|l1|l1|l1|l2|%key"},
    {"%set", "s0|s0|s0|s1|s1|s1|s2|s2|%key"},
    {"%zset", "z0|z0|z0|z0|z1|z1|z1|z2|%key"},
    {"%stream", "x0|x0|x0|x0|x0|x1|x1|x1|%key"},
    {"%group", "g0|g0|g0|g1"},
    {"%consumer", "c0|c1|c2"},
    {"%member", "%name|%name|%name|%name|%count||007|-0"},
    {"%value", "%member|%member|%integer|%score|%long"},
    {"%count", "0|1|1|2|2|3|4|5|9"},
    {"%index", "%count|%count|-1|-1|-2|-3|-7|20|-40|100"},
    {"%integer",
     "%index|%index|%bit|127|-128|40000|-3000000000|9223372036854775807|-9223372036854775808"},
    {"%score", "%index|%index|%index|%bit|1.5|-2.25|0.1|3e2|1e17|.5|inf|-inf"},
    {"%bound", "%score|%score|(1|(2|(1.5|(-inf|-inf|+inf"},
    {"%name_bound", "-|+|[m1|(m1|[m25|(m3|[m7|(|[|[3"},
    {"%id_bound", "-|-|+|+|%id|%id|(0-0|(5|(18446744073709551615-18446744073709551615"},
    {"%field", "u1|u5|u8|u13|u32|u63|i1|i4|i8|i16|i33|i64"},
    {"%future", "4102444800000|4102444800001|4202444800000"},
    {"%distance", "0|1|50|200|700|3000"},
    {"%not_a_number", "abc||1x|nan| 1|(|(x|[|1-x|nx|count|limit|withscores"},
    {"%junk", "%not_a_number|%not_a_number|%integer|%score|1e400|9223372036854775808|-|+"},
};

}  // namespace

Command CommandMaker::make(const Form& form) {
  Command command;
  expand(split(form.grammar, ' '), command);
  if (form.mistakes != Mistakes::none && below(8) == 0) spoil(command, form.mistakes);
  return command;
}

void CommandMaker::expand(std::span<const std::string> tokens, Command& command) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] != "[" && tokens[i] != "{") {
      command.push_back(one_of(tokens[i]));
      continue;
    }
    const size_t open = i;
    for (int depth = 1; depth > 0;) {
      const std::string& token = tokens[++i];
      depth += (token == "[" || token == "{") - (token == "]" || token == "}");
    }
    for (size_t times = tokens[open] == "[" ? below(2) : 1 + below(4); times > 0; --times)
      expand(tokens.subspan(open + 1, i - open - 1), command);
  }
}

std::string CommandMaker::one_of(std::string_view choices) {
  const std::vector<std::string> words = split(choices, '|');
  const std::string& chosen = words[below(words.size())];
  return chosen.starts_with('%') ? word(chosen) : chosen;
}

std::string CommandMaker::word(const std::string& kind) {
  if (kind == "%name") return "m" + std::to_string(below(1 + below(60)));
  if (kind == "%unique") return std::to_string(random_());
  if (kind == "%bit") return std::to_string(below(300));
  if (kind == "%long") return std::string(below(1 + below(300)), "ab\xff"[below(3)]);
  if (kind == "%longitude") return std::to_string(below(2000000) / 1e5 - 5);
  if (kind == "%latitude") return std::to_string(below(2000000) / 1e5 + 35);
  if (kind == "%id") return stream_id(newest_ms_ - below(std::min<size_t>(newest_ms_, 25)));
  if (kind == "%new_id") {
    newest_ms_ += below(2);
    return below(2) == 0 ? std::to_string(newest_ms_) + "-*" : stream_id(newest_ms_);
  }
  return one_of(choices_of_kind.at(kind));
}

std::string CommandMaker::stream_id(size_t ms) { return std::to_string(ms) + one_of("|-0|-0|-1"); }

void CommandMaker::spoil(Command& command, Mistakes mistakes) {
  const std::string junk = word(mistakes == Mistakes::any ? "%junk" : "%not_a_number");
  const size_t place = 1 + below(command.size());
  if (place == command.size())
    command.push_back(junk);
  else if (mistakes == Mistakes::any && below(3) == 0)
    command.erase(command.begin() + place);
  else
    command[place] = junk;
}

}  // namespace seawall::test
