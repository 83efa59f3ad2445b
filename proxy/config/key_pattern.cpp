#include "proxy/config/key_pattern.h"

#include "wire/glob.h"

namespace seawall::proxy {
namespace {

/// Where the set that opens at `at` closes. As in Redis, an open one takes the rest of the glob.
size_t end_of_set(std::string_view glob, size_t at) {
  at += glob.substr(at).starts_with("[^") ? 2 : 1;
  while (at < glob.size() && glob[at] != ']') {
    const bool is_range = at + 2 < glob.size() && glob[at + 1] == '-';
    at += glob[at] == '\\' ? 2 : (is_range ? 3 : 1);
  }
  return at;
}

}  // namespace

KeyPattern::KeyPattern(std::string glob, std::string_view except_suffix)
    : glob_(std::move(glob)), except_suffix_(except_suffix) {
  for (size_t at = 0; at < glob_.size(); ++at) {
    if (glob_[at] == '*') {
      ++stars_;
      continue;
    }
    ++(stars_ == 0 ? before_id_ : after_id_);
    if (glob_[at] == '?' || glob_[at] == '[') {
      has_choices_ = true;
      if (glob_[at] == '[') at = end_of_set(glob_, at);
      continue;
    }
    if (glob_[at] == '\\' && at + 1 < glob_.size()) ++at;
    if (!has_choices_) (stars_ == 0 ? prefix_ : suffix_) += glob_[at];
  }
}

bool KeyPattern::matches(std::string_view key) const {
  if (!except_suffix_.empty() && key.ends_with(except_suffix_)) return false;
  if (!spells_keys()) return wire::glob_matches(glob_, key);
  return key.size() >= before_id_ + after_id_ && key.starts_with(prefix_) && key.ends_with(suffix_);
}

}  // namespace seawall::proxy
