#pragma once

#include "backend/persistence/value_codec.h"
#include "backend/store/with_object.h"
#include "backend/store/zero_pages.h"

/// Between the store's entries and RDB values.
namespace seawall::backend::rdb {

/// Calls `visit` with the value of an entry, as `write_value` takes it.
template <class Visit>
auto with_value(const Entry& entry, Visit visit) {
  return with_object(
      const_cast<Entry&>(entry), [&](const auto& object) { return visit(object); },
      [&] { return visit(entry.string()); });
}

inline std::string dump_entry(const Entry& entry) {
  return with_value(entry, [](const auto& value) { return dump(value); });
}

inline Entry* make_entry(std::string_view key, std::string_view text, Deadline deadline) {
  Entry* entry = Entry::make_string(key, text.size(), deadline);
  copy_sparsely(text, entry->bytes().data());
  return entry;
}

inline Entry* make_entry(std::string_view key, Value& value, Deadline deadline) {
  const auto make = [&]<class T>(T& held) {
    if constexpr (std::same_as<T, std::string>) {
      return make_entry(key, std::string_view(held), deadline);
    } else {
      Entry* entry = Entry::make(key, std::move(held));
      entry->set_deadline(deadline);
      return entry;
    }
  };
  return std::visit(make, value);
}

}  // namespace seawall::backend::rdb
