#include "proxy/upstream/remote/catalogue.h"

#include <algorithm>

#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

using wire::KeySpec;
using wire::Value;
namespace flag = wire::flag;

/// The fields of one command in COMMAND's reply.
enum Field : size_t { name, arity, flags, first, last, step, key_specs = 8, subcommands };

int8_t narrow(const Value& number) {
  return static_cast<int8_t>(std::clamp<int64_t>(number.integer, INT8_MIN, INT8_MAX));
}

uint32_t flags_of(const Value& names) {
  constexpr std::pair<std::string_view, uint32_t> known[] = {{"write", flag::write},
                                                             {"readonly", flag::readonly},
                                                             {"admin", flag::admin},
                                                             {"blocking", flag::blocking},
                                                             {"no_multi", flag::no_multi}};
  uint32_t all = 0;
  for (const Value& given : names.items) {
    for (const auto& [word, bit] : known) all |= given.text == word ? bit : 0;
  }
  return all;
}

const Value& member(const Value& pairs, std::string_view wanted) {
  static const Value none;
  for (size_t at = 0; at + 1 < pairs.items.size(); at += 2) {
    if (pairs.items[at].text == wanted) return pairs.items[at + 1];
  }
  return none;
}

/// The keys that follow a count, which the three older fields cannot describe.
KeySpec counted_keys(const Value& specs, uint16_t use, int8_t arity) {
  for (const Value& spec : specs.items) {
    const Value& start = member(member(member(spec, "begin_search"), "spec"), "index");
    const Value& search = member(spec, "find_keys");
    const Value& how = member(search, "spec");
    if (member(search, "type").text == "keynum" && start.integer > 0 &&
        start.integer < std::abs(arity) && member(how, "keynumidx").integer == 0 &&
        member(how, "firstkey").integer == 1) {
      return {use, KeySpec::Find::counted, narrow(start), 0,
              std::max<int8_t>(narrow(member(how, "keystep")), 1)};
    }
  }
  return {};
}

}  // namespace

Catalogue::Catalogue(const Value& reply) {
  for (const Value& description : reply.items) add(description);
}

void Catalogue::add(const Value& description) {
  const std::vector<Value>& fields = description.items;
  if (fields.size() <= step) return;
  const auto entry = rows_.try_emplace(wire::lower(fields[name].text)).first;
  wire::Command& row = entry->second;
  row = {.name = entry->first, .arity = narrow(fields[arity]), .flags = flags_of(fields[flags])};
  const uint16_t use = row.is(flag::write) ? wire::key_use::read_write : wire::key_use::read_only;
  size_t specs = 0;
  if (fields[first].integer > 0 && fields[step].integer > 0) {
    row.keys[specs++] = {use, KeySpec::Find::range, narrow(fields[first]), narrow(fields[last]),
                         narrow(fields[step])};
  }
  if (fields.size() <= subcommands) return;
  row.keys[specs] = counted_keys(fields[key_specs], use, row.arity);
  row.subcommands = fields[subcommands].items.size();
  for (const Value& child : fields[subcommands].items) add(child);
}

const wire::Command* Catalogue::find(wire::Args words) const {
  if (words[0].find('|') != std::string_view::npos) return nullptr;
  auto row = rows_.find(wire::lower(words[0]));
  if (row != rows_.end() && row->second.subcommands > 0 && words.size() > 1) {
    row = rows_.find(row->first + "|" + wire::lower(words[1]));
  }
  return row == rows_.end() ? nullptr : &row->second;
}

bool Catalogue::has_same_commands(const Catalogue& other) const {
  return std::equal(rows_.begin(), rows_.end(), other.rows_.begin(), other.rows_.end(),
                    [](const auto& one, const auto& two) {
                      return one.first == two.first && one.second.arity == two.second.arity;
                    });
}

}  // namespace seawall::proxy::remote
