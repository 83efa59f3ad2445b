#include "backend/types/hash.h"

namespace seawall::backend {

Hash Hash::clone() const {
  Hash copy;
  copy_to(copy);
  if (deadlines_) copy.deadlines_ = std::make_unique<FieldDeadlines>(*deadlines_);
  return copy;
}

std::optional<std::string_view> Hash::get(std::string_view name) const {
  const char* at = locate(name);
  if (at == nullptr) return std::nullopt;
  return read(at).value;
}

bool Hash::erase(std::string_view name) {
  if (deadlines_) set_deadline(name, FieldDeadlines::none);
  return erase_record(name);
}

void Hash::set_deadline(std::string_view name, int64_t deadline) {
  if (!deadlines_) deadlines_ = std::make_unique<FieldDeadlines>();
  deadlines_->set(name, deadline);
  if (deadlines_->size() == 0) deadlines_.reset();
}

bool Hash::update(std::string_view name, std::string_view value, const PackLimits& limits) {
  const HashField field{name, value};
  if (packed()) {
    if (value.size() <= limits.bytes_each && body_.can_add(field.bytes())) {
      if (const char* at = packed_find(name)) {
        field.put(body_.splice(at, read(at).bytes(), field.bytes(), 0));
        return false;
      }
      if (can_pack(field, limits)) {
        packed_insert(body_.end(), field);
        return true;
      }
    }
    body_.promote(to_large());
  }
  return body_.large().assign(field);
}

}  // namespace seawall::backend
