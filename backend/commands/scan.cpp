#include "backend/commands/scan.h"

#include <charconv>

namespace seawall::backend {

Result<uint64_t> parse_cursor(std::string_view word) {
  const bool negative = word.starts_with('-');
  const std::string_view digits = word.substr(negative || word.starts_with('+'));
  uint64_t cursor = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), cursor);
  if (!word.empty() && (error != std::errc() || stop != digits.end())) {
    return Error("ERR invalid cursor");
  }
  return negative ? -cursor : cursor;
}

Result<wire::Glob> parse_glob(std::string_view word) {
  Result<wire::Glob> glob = wire::Glob::checked(word);
  if (!glob.ok()) return fail("ERR {}", glob.message());
  return glob;
}

Result<ScanPage> ScanPage::parse(Arguments& args, Reply& out, bool for_keys) {
  ScanPage page(out);
  while (args.more()) {
    if (args.take("count", 1)) {
      page.count_ = TRY(args.integer());
      if (page.count_ < 1) return wire::syntax_error();
    } else if (args.take("match", 1)) {
      page.pattern_ = TRY(parse_glob(args.next()));
    } else if (for_keys && args.take("type", 1)) {
      page.type_ = args.next();
    } else {
      return wire::syntax_error();
    }
  }
  return page;
}

bool ScanPage::add(std::string_view name) {
  ++seen_;
  if (pattern_ && !pattern_->matches(name)) return false;
  add_value(name);
  return true;
}

void ScanPage::add_value(std::string_view value) {
  out_->bulk(value);
  ++written_;
}

void ScanPage::finish(uint64_t cursor) {
  const std::string text = std::to_string(cursor);
  out_->buffer().insert(mark_,
                        fmt::format("*2\r\n${}\r\n{}\r\n*{}\r\n", text.size(), text, written_));
}

}  // namespace seawall::backend
