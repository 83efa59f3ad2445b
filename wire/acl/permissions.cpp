#include "wire/acl/permissions.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "wire/text.h"

namespace seawall::wire {
namespace {

constexpr size_t hash_digits = 2 * SHA256_DIGEST_LENGTH;

std::string hash_of(std::string_view password) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(password.data()), password.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

/// A pattern may end in ")" without ending the selector that starts at `first`; a command rule
/// never does. Gives the place of such a rule before the next selector, or else `first`.
size_t closing_command_rule(Args rules, size_t first) {
  for (size_t at = first + 1; at < rules.size() && !rules[at].starts_with('('); ++at) {
    if (rules[at].ends_with(')') && rules[at].find_first_of("+-") == 0) return at;
  }
  return first;
}

}  // namespace

Permissions::Permissions(bool all_channels)
    : all_channels_(all_channels), selectors_{Selector(all_channels)} {}

Status Permissions::apply(Args rules) {
  for (size_t index = 0; index < rules.size(); ++index) {
    std::string rule(rules[index]);
    // A selector may come as several words.
    const size_t first = index;
    const size_t last = rule.starts_with('(') ? closing_command_rule(rules, first) : first;
    while (rule.starts_with('(') && (index < last || !rule.ends_with(')'))) {
      if (++index == rules.size()) {
        return fail("Unmatched parenthesis in acl selector starting at '{}'.", rules[first]);
      }
      rule.append(" ").append(rules[index]);
    }
    if (const Status status = apply_rule(rule); !status.ok()) {
      if (rule.starts_with('<')) rule = "<...";
      return fail("Error in ACL SETUSER modifier '{}': {}", rule, status.message());
    }
  }
  return {};
}

Status Permissions::apply_rule(std::string_view rule) {
  // Payloads are always checked in full, so the two sanitize flags change nothing.
  if (rule.empty() || is_word(rule, "sanitize-payload") || is_word(rule, "skip-sanitize-payload")) {
    return {};
  }
  if (std::string_view("><#!").find(rule.front()) != std::string_view::npos) {
    return apply_password_rule(rule);
  }
  if (rule.starts_with('(')) return add_selector(rule.substr(1, rule.size() - 2));
  if (is_word(rule, "on") || is_word(rule, "off")) {
    enabled_ = is_word(rule, "on");
  } else if (is_word(rule, "nopass") || is_word(rule, "resetpass")) {
    needs_password_ = is_word(rule, "resetpass");
    hashes_.clear();
  } else if (is_word(rule, "clearselectors")) {
    selectors_.erase(selectors_.begin() + 1, selectors_.end());
  } else if (is_word(rule, "reset")) {
    *this = Permissions(all_channels_);
  } else {
    return selectors_.front().apply(rule);
  }
  return {};
}

Status Permissions::apply_password_rule(std::string_view rule) {
  const bool hashed = rule.front() == '#' || rule.front() == '!';
  const std::string hash = hashed ? std::string(rule.substr(1)) : hash_of(rule.substr(1));
  if (hash.size() != hash_digits || hash.find_first_not_of("0123456789abcdef") != hash.npos) {
    return Error(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
        "characters");
  }
  const bool existed = std::erase(hashes_, hash) > 0;
  if (rule.front() == '>' || rule.front() == '#') {
    hashes_.push_back(hash);
    needs_password_ = true;
  } else if (!existed) {
    return Error("The password you are trying to remove from the user does not exist");
  }
  return {};
}

Status Permissions::add_selector(std::string_view rules) {
  const auto words = split_words(rules);
  if (!words) return Error("Syntax error");
  Selector selector(all_channels_);
  for (const std::string& rule : *words) TRY(selector.apply(rule));
  selectors_.push_back(std::move(selector));
  return {};
}

bool Permissions::accepts(std::string_view password) const {
  const std::string given = hash_of(password);
  const auto matches = [&](const std::string& hash) {
    return CRYPTO_memcmp(hash.data(), given.data(), hash_digits) == 0;
  };
  return enabled_ && (!needs_password_ || std::any_of(hashes_.begin(), hashes_.end(), matches));
}

std::optional<Denial> Permissions::check(const Request& request) const {
  std::optional<Denial> closest;
  for (const Selector& selector : selectors_) {
    std::optional<Denial> denial = selector.check(request);
    if (!denial) return std::nullopt;
    if (!closest || denial->reason > closest->reason) closest = std::move(denial);
  }
  return closest;
}

bool Permissions::allows_channel(std::string_view channel, bool is_pattern) const {
  return std::any_of(selectors_.begin(), selectors_.end(), [&](const Selector& selector) {
    return selector.allows_channel(channel, is_pattern);
  });
}

bool Permissions::reads_every_key(const Request& request) const {
  return std::any_of(selectors_.begin(), selectors_.end(), [&](const Selector& selector) {
    return selector.reads_every_key() && !selector.check(request);
  });
}

std::string Permissions::describe() const {
  std::string text = enabled_ ? "on" : "off";
  if (!needs_password_) text += " nopass";
  for (const std::string& hash : hashes_) text += " #" + hash;
  text += " " + selectors_.front().describe();
  for (size_t index = 1; index < selectors_.size(); ++index) {
    text += " (" + selectors_[index].describe() + ")";
  }
  return text;
}

}  // namespace seawall::wire
