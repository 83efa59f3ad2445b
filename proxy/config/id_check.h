#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "wire/result.h"

namespace re2 {
class RE2;
}

namespace seawall::proxy {

/// A rule's `id`: the form that every real id has. Any other id is absent without asking anyone.
class IdCheck {
 public:
  enum class Form { any, integer, uuid, regex };

  explicit IdCheck(Form form = Form::any) : form_(form) {}
  /// The whole id must match. Matching takes linear time, whatever the expression.
  static Result<IdCheck> from_regex(const std::string& expression);

  Form form() const { return form_; }
  bool accepts(std::string_view id) const;
  /// One spelling for all that name the same integer or UUID. Other ids are left as they are.
  std::string normalise(std::string_view id) const;
  /// False for an integer with a plus sign or leading zeros.
  bool is_usual_spelling(std::string_view id) const {
    return form_ != Form::integer || normalise(id) == id;
  }
  /// What an id must be, to follow "is not".
  std::string describe() const;
  bool operator==(const IdCheck& other) const { return describe() == other.describe(); }

 private:
  Form form_;
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace seawall::proxy
