// A server's replies. The first byte is the size of the pieces in which they come.

#include "backend/sentinel/messages.h"
#include "tests/fuzz/target.h"
#include "wire/value.h"

namespace seawall::fuzz {
namespace {

using wire::Parsed;

/// How the first reply ends, and its size.
std::pair<Parsed, size_t> frame(std::string_view input, size_t piece) {
  wire::ReplyFramer framer;
  for (size_t arrived = piece;; arrived += piece) {
    size_t size = 0;
    const Parsed parsed = framer.frame(Fenced(input.substr(0, arrived)).view(), size);
    if (parsed != Parsed::incomplete || arrived >= input.size()) return {parsed, size};
  }
}

void read_as_sentinel(std::string_view text) {
  using backend::sentinel::Hello;
  backend::sentinel::Report::parse(text, {});
  if (const auto hello = Hello::parse(text)) {
    require(Hello::parse(hello->text()).has_value(), "a hello can be passed on");
  }
}

}  // namespace

void run(std::string_view input) {
  const size_t piece = 1 + take_byte(input);
  const auto [parsed, size] = frame(input, input.size());
  require(frame(input, piece) == std::pair(parsed, size), "a reply frames the same in pieces");
  const auto value = wire::parse_value(input);
  if (!value) return;
  require(parsed == Parsed::complete, "a reply that has a value is complete");
  require(wire::parse_value(Fenced(input.substr(0, size)).view()) == value,
          "a reply's value lies within its frame");
  read_as_sentinel(Fenced(value->text).view());
}

std::vector<std::string> seeds() {
  const auto bulk = [](std::string_view text) {
    return fmt::format("\1${}\r\n{}\r\n", text.size(), text);
  };
  return {"\1*5\r\n+OK\r\n-ERR no\r\n:-12\r\n$-1\r\n*-1\r\n",
          "\2|1\r\n+a\r\n_\r\n%2\r\n#t\r\n,1.5\r\n(12\r\n~1\r\n=5\r\ntxt:a\r\n",
          "\3>2\r\n!1\r\nx\r\n$0\r\n\r\n",
          bulk("::1,26379," + std::string(40, 'a') + ",7,main,10.0.0.1,6379,5"),
          bulk("run_id:a\r\nrole:master\r\nslave0:ip=::1,port=1,state=online\r\n"),
          bulk("role:slave\r\nmaster_host:h\r\nmaster_port:1\r\nmaster_link_status:down\r\n"
               "master_link_down_since_seconds:999999999999999\r\nslave_priority:1\r\n")};
}

}  // namespace seawall::fuzz
