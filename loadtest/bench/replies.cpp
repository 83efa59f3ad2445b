#include "loadtest/bench/replies.h"

#include "wire/value.h"

namespace seawall::loadtest {

Result<size_t> ReplyCounter::take(std::string_view& input) {
  size_t replies = 0;
  wire::Element element;
  while (true) {
    const wire::Parsed parsed = wire::take_element(input, element);
    if (parsed == wire::Parsed::incomplete) return replies;
    if (parsed == wire::Parsed::malformed) return fail("a reply is malformed");
    if (element.kind == wire::Kind::error) return fail("a reply is {}", element.text);
    if (element.kind == wire::Kind::null && !allows_nil) {
      return fail("a reply is nil, for a key that was stored");
    }
    if (element.is_aggregate()) missing_ += element.number;
    if (--missing_ == 0) {
      missing_ = 1;
      ++replies;
    }
  }
}

}  // namespace seawall::loadtest
