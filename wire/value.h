#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Reading replies, at three depths: one element, the extent of a whole reply, or its tree.
namespace seawall::wire {

enum class Kind : char {
  status = '+',
  error = '-',
  integer = ':',
  bulk = '$',
  array = '*',
  null = '_',
  boolean = '#',
  real = ',',
  big_number = '(',
  verbatim = '=',
  map = '%',
  set = '~',
  push = '>',
  attribute = '|',
};

enum class Parsed : uint8_t { complete, incomplete, malformed };

/// A scalar, or the header of an aggregate. RESP2's two nils read as `null`.
struct Element {
  Kind kind = Kind::null;
  /// The content of a scalar, as a view into the input.
  std::string_view text;
  /// An integer or a boolean; for an aggregate, how many replies follow (two for each pair).
  int64_t number = 0;

  bool is_aggregate() const {
    return kind == Kind::array || kind == Kind::map || kind == Kind::set || kind == Kind::push ||
           kind == Kind::attribute;
  }
};

/// Takes one element from the front of `input`, which is left as it was unless that is complete.
Parsed take_element(std::string_view& input, Element& element);

/// Finds where a reply ends, as its bytes arrive, reading each of them once.
class ReplyFramer {
 public:
  /// `input` starts at the reply on every call. On `complete`, `size` is the reply's size and the
  /// framer is ready for the next one.
  Parsed frame(std::string_view input, size_t& size);
  /// Whether the last complete reply was a null, or had one at any depth.
  bool had_null() const { return had_null_; }

 private:
  size_t scanned_ = 0;
  int64_t missing_ = 1;
  bool had_null_ = false;
};

/// Takes one whole reply from the front of `input`, which must hold one, and returns its bytes.
std::string_view take_reply(std::string_view& input);

/// A reply as a tree, for code off the hit path. Attributes are skipped.
struct Value {
  Kind kind = Kind::null;
  std::string text;
  int64_t integer = 0;
  /// The members of an aggregate; keys and values alternate in a map.
  std::vector<Value> items;

  bool is_null() const { return kind == Kind::null; }
  bool is_error() const { return kind == Kind::error; }
  friend bool operator==(const Value&, const Value&) = default;
};

/// The first reply in `input`; empty if it is incomplete, malformed or nested too deeply.
std::optional<Value> parse_value(std::string_view input);

}  // namespace seawall::wire
