#include "backend/store/entry.h"

#include <algorithm>
#include <array>
#include <memory>

#include "backend/store/with_object.h"
#include "backend/store/zero_pages.h"
#include "wire/numbers.h"

namespace seawall::backend {
namespace {

constexpr size_t max_short_key = 0xffff;

/// Calls `visit` with the object of an entry that is not a short string.
template <class Visit>
auto with_object(const Entry& held, Visit visit) {
  auto& entry = const_cast<Entry&>(held);
  return backend::with_object(entry, visit, [&] { return visit(entry.as<LongString>()); });
}

bool is_short(size_t key_size, size_t size) {
  return key_size <= max_short_key && size <= Entry::max_short_string;
}

/// Rounded as the allocator would, so that most changes of size need no call to it.
size_t short_string_bytes(bool has_deadline, size_t key_size, size_t size) {
  return (sizeof(Entry) + has_deadline * sizeof(Deadline) + key_size + size + 15) & ~size_t{15};
}

}  // namespace

Entry* Entry::make_string(std::string_view key, size_t size, Deadline deadline) {
  Entry* entry = nullptr;
  if (is_short(key.size(), size)) {
    void* block = memory::allocate(short_string_bytes(deadline != never, key.size(), size));
    entry = new (block) Entry(Type::string, deadline != never, size << 16 | key.size());
    std::copy(key.begin(), key.end(), entry->key_start());
  } else {
    entry = make(key, LongString());
    entry->as<LongString>().resize(size);
  }
  if (entry->has_deadline_) entry->set_deadline(deadline);
  return entry;
}

Entry* Entry::allocate_object(std::string_view key, Type type, size_t object_size) {
  void* block =
      memory::allocate(sizeof(Entry) + sizeof(Deadline) + padded(key.size()) + object_size);
  auto* entry = new (block) Entry(type, true, key.size());
  entry->set_deadline(never);
  std::copy(key.begin(), key.end(), entry->key_start());
  return entry;
}

void Entry::destroy(Entry* entry) {
  if (entry->type() != Type::string)
    with_object(*entry, [](auto& value) { std::destroy_at(&value); });
  memory::release(entry);
}

Entry* Entry::with_my_metadata(Entry* other) const {
  if (other->has_deadline_) other->set_deadline(deadline());
  other->usage_ = usage_;
  return other;
}

Entry* Entry::copy_as(std::string_view key) const {
  if (!is_string()) {
    return with_my_metadata(
        with_object(*this, [&](auto& value) { return make(key, value.clone()); }));
  }
  const std::string_view value = string();
  Entry* copy = make_string(key, value.size(), deadline());
  copy_sparsely(value, copy->bytes().data());
  return with_my_metadata(copy);
}

Entry* Entry::move_as(std::string_view key) {
  if (type() == Type::string) return copy_as(key);
  return with_my_metadata(
      with_object(*this, [&](auto& value) { return make(key, std::move(value)); }));
}

Entry* Entry::reshape_string(size_t size, Deadline deadline) {
  const size_t key_size = key().size();
  const size_t old_size = string().size();
  const bool stays_short = is_short(key_size, size);
  Entry* entry = this;
  if (type() == Type::long_string && !stays_short) {
    as<LongString>().resize(size);
  } else if (type() == Type::string && stays_short && (has_deadline_ || deadline == never)) {
    const size_t bytes = short_string_bytes(has_deadline_, key_size, size);
    if (bytes != short_string_bytes(has_deadline_, key_size, old_size)) {
      entry = static_cast<Entry*>(memory::reallocate(this, bytes));
    }
    entry->sizes_ = size << 16 | key_size;
  } else {
    entry = make_string(key(), size, deadline);
    std::copy_n(string().data(), std::min(size, old_size), entry->bytes().data());
    entry->usage_ = usage_;
    destroy(this);
  }
  if (entry->has_deadline_) entry->set_deadline(deadline);
  return entry;
}

Deadline Entry::hash_deadline() const { return as<Hash>().earliest_deadline(); }

std::string_view Entry::type_name() const {
  constexpr std::array names{"string", "string", "list", "set", "zset", "hash", "stream"};
  return is<Filter>() ? as<Filter>().type_name() : names.at(type_);
}

std::string_view Entry::encoding() const {
  constexpr size_t longest_embedded = 44;
  if (type() != Type::string)
    return with_object(*this, [](auto& value) { return value.encoding(); });
  if (wire::parse_integer(string())) return "int";
  return string().size() <= longest_embedded ? "embstr" : "raw";
}

size_t Entry::memory_usage() const {
  if (type() == Type::string) return memory::size_of(this);
  return memory::size_of(this) +
         with_object(*this, [](auto& value) { return value.memory_usage(); });
}

bool Entry::is_heavy() const {
  constexpr size_t many_members = 512;
  constexpr size_t many_bytes = size_t{4} << 20;
  if (is_string()) return string().size() > many_bytes;
  return with_object(*this, [](auto& value) { return value.size(); }) > many_members ||
         memory_usage() > many_bytes;
}

}  // namespace seawall::backend
