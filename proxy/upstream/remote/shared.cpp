#include "proxy/upstream/remote/shared.h"

#include "proxy/guard/replies.h"

namespace seawall::proxy::remote {

Shared::Shared(const Config& whole, const std::shared_ptr<wire::Tls>& certificates)
    : config(whole.backend),
      cluster(config.kind == BackendConfig::Kind::cluster),
      tls(config.tls ? certificates : nullptr) {
  follow_rules(whole.rules);
}

void Shared::follow_rules(const std::vector<RuleConfig>& next) {
  rules = next;
  index = RuleIndex(rules);
  uses_replicas = config.read_from_replicas;
  uses_near_cache = false;
  for (const RuleConfig& rule : rules) {
    uses_replicas |= rule.is_on() && rule.read_from_replicas.value_or(false);
    uses_near_cache |= rule.is_on() && rule.near_cache;
  }
  if (!marks && (uses_replicas || uses_near_cache)) marks = std::make_unique<WriteMarks>();
  // Copies were made, and replicas compared, under other rules.
  if (marks) marks->touch_every_key();
}

std::string unavailable_reply(std::string_view cause) {
  return error_reply(fmt::format("ERR backend unavailable: {}", cause));
}

void take_words(std::string_view& bytes, Views& words) {
  constexpr size_t line_end = 2;
  const char* at = bytes.data();
  const auto take_header = [&at] {
    size_t number = 0;
    while (*++at != '\r') number = number * 10 + (*at - '0');
    at += line_end;
    return number;
  };
  words.resize(take_header());
  for (std::string_view& word : words) {
    const size_t size = take_header();
    word = {at, size};
    at += size + line_end;
  }
  bytes.remove_prefix(at - bytes.data());
}

std::string integer_reply(int64_t value) { return fmt::format(":{}\r\n", value); }

}  // namespace seawall::proxy::remote
