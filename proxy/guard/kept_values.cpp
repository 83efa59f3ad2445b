#include "proxy/guard/kept_values.h"

namespace seawall::proxy {
namespace {

constexpr size_t bookkeeping_a_value = 256;

size_t bytes_of(const Row& row) {
  size_t bytes = row.text.size();
  for (const auto& field : row.fields)
    bytes += sizeof field + field.first.size() + field.second.size();
  return bytes;
}

}  // namespace

void KeptValues::keep(std::string_view key, SharedRow row, Time now, Time deadline) {
  const size_t bytes = bookkeeping_a_value + key.size() + bytes_of(*row);
  values_.add(hash_key(key), now, {std::string(key), std::move(row), deadline}, bytes);
}

SharedRow KeptValues::find(std::string_view key, Time now) {
  const Kept* const kept = values_.find(hash_key(key), now);
  return kept && kept->key == key && now < kept->deadline ? kept->row : nullptr;
}

}  // namespace seawall::proxy
