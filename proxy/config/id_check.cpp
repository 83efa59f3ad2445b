#include "proxy/config/id_check.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "wire/text.h"

namespace seawall::proxy {
namespace {

std::string_view without_sign(std::string_view id) {
  return id.substr(id.starts_with('-') || id.starts_with('+') ? 1 : 0);
}

bool is_integer(std::string_view id) {
  const std::string_view digits = without_sign(id);
  return !digits.empty() && std::all_of(digits.begin(), digits.end(),
                                        [](char digit) { return digit >= '0' && digit <= '9'; });
}

/// 32 hexadecimal digits, bare or grouped 8-4-4-4-12.
bool is_uuid(std::string_view id) {
  const bool grouped = id.size() == 36;
  if (!grouped && id.size() != 32) return false;
  for (size_t at = 0; at < id.size(); ++at) {
    const bool wants_hyphen = grouped && (at == 8 || at == 13 || at == 18 || at == 23);
    if (wants_hyphen ? id[at] != '-' : !std::isxdigit(static_cast<unsigned char>(id[at]))) {
      return false;
    }
  }
  return true;
}

}  // namespace

Result<IdCheck> IdCheck::from_regex(const std::string& expression) {
  IdCheck check(Form::regex);
  check.regex_ = std::make_shared<const RE2>(expression, RE2::Quiet);
  if (!check.regex_->ok()) return fail("not a regular expression: {}", check.regex_->error());
  return check;
}

bool IdCheck::accepts(std::string_view id) const {
  switch (form_) {
    case Form::integer: return is_integer(id);
    case Form::uuid: return is_uuid(id);
    case Form::regex: return RE2::FullMatch({id.data(), id.size()}, *regex_);
    case Form::any: break;
  }
  return true;
}

std::string IdCheck::normalise(std::string_view id) const {
  if (form_ == Form::integer && is_integer(id)) {
    const std::string_view digits = without_sign(id);
    const size_t first = digits.find_first_not_of('0');
    if (first == std::string_view::npos) return "0";
    return (id.starts_with('-') ? "-" : "") + std::string(digits.substr(first));
  }
  if (form_ == Form::uuid && is_uuid(id)) {
    std::string digits = wire::lower(id);
    std::erase(digits, '-');
    return digits;
  }
  return std::string(id);
}

std::string IdCheck::describe() const {
  switch (form_) {
    case Form::integer: return "an integer";
    case Form::uuid: return "a UUID";
    case Form::regex: return "a match of " + regex_->pattern();
    case Form::any: break;
  }
  return "any text";
}

}  // namespace seawall::proxy
