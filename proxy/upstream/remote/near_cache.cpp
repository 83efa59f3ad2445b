#include "proxy/upstream/remote/near_cache.h"

#include "proxy/guard/replies.h"

namespace seawall::proxy::remote {
namespace {

using namespace std::chrono_literals;

/// The backend sees a hot key read this often, and so does not evict it as unused.
constexpr Millis longest_life = 5s;
constexpr size_t largest_reply = 256 * 1024;
constexpr size_t largest_question = 4096;
constexpr size_t bookkeeping_a_copy = 192;
constexpr size_t recent_misses = 8192;

/// From the reply to PTTL or HPTTL.
Millis life_of(std::string_view ttls) {
  if (is_error_reply(ttls)) return ttls.starts_with("-ERR unknown command") ? longest_life : 0ms;
  Millis life = longest_life;
  for (wire::Element ttl; wire::take_element(ttls, ttl) == wire::Parsed::complete;) {
    if (!ttl.is_aggregate() && ttl.number != -1) life = std::min(life, Millis(ttl.number - 1));
  }
  return life;
}

/// The fields that have a value in the reply to a read of a hash.
Views fields_in(std::string_view reply, ReadKind kind, Args read) {
  Views fields;
  size_t at = 0;
  for (wire::Element item; wire::take_element(reply, item) == wire::Parsed::complete;) {
    if (item.is_aggregate()) continue;
    if (kind == ReadKind::hgetall) {
      if (at % 2 == 0) fields.push_back(item.text);
    } else if (item.kind != wire::Kind::null) {
      fields.push_back(read[2 + at]);
    }
    ++at;
  }
  return fields;
}

}  // namespace

NearCache::NearCache(Pipeline& own, size_t most_bytes)
    : own_(own), shared_(own.lane().shared()), most_bytes_(most_bytes), recent_(recent_misses) {}

inline std::optional<NearCache::Question> NearCache::question(std::string_view key,
                                                              std::string_view form,
                                                              const Errand& errand) const {
  const RuleConfig* const rule = shared_.rule_for(errand.db, key);
  if (!rule || !rule->near_cache) return std::nullopt;
  const uint64_t hash = hash_key(key);
  const uint64_t of_form = form.empty() ? 0 : hash_key(form) * static_cast<int>(errand.protocol);
  return Question{key, form, errand.db, &shared_.marks->of(hash), hash + of_form + errand.db};
}

bool NearCache::is_good(const Copy& copy) const {
  return copy.answers_owed == 0 && copy.version == shared_.marks->version(*copy.mark) &&
         own_.lane().loop().now() < copy.expires && !copy.reply().empty();
}

std::string_view NearCache::find(const Question& question) const {
  const auto entry = copies_.find(question.digest);
  if (entry == copies_.end() || !is_good(entry->second)) return {};
  const Copy& copy = entry->second;
  const bool same =
      std::string_view(copy.bytes.data(), copy.key_size) == question.key &&
      std::string_view(copy.bytes.data() + copy.key_size, copy.form_size) == question.form;
  return same ? copy.reply() : std::string_view();
}

bool NearCache::serve(Pipeline& client, const Request& request, const Errand& errand) {
  if (errand.read == ReadKind::mget) {
    return serve_each_key(client.client(), request.args.subspan(1), errand);
  }
  if (errand.read == ReadKind::getex || request.raw.empty()) return false;
  const auto asked =
      question(request.args[1], errand.read == ReadKind::get ? "" : request.raw, errand);
  if (!asked) return false;
  if (const std::string_view reply = find(*asked); !reply.empty()) {
    client.client().reply().raw(reply);
    return true;
  }
  if (!begin_copy(*asked)) return false;
  Errand on_primary = errand;
  on_primary.traits &= ~trait::may_use_replica;
  client.ask(request, on_primary,
             job_of([this, &client, errand, digest = asked->digest,
                     ticket = client.client().defer()](std::string_view reply, bool key_exists) {
               keep(digest, reply);
               if (errand.read >= ReadKind::hget && shared_.fields_expire) {
                 limit_life_by_fields(digest, errand, client.answered_words());
               }
               client.review(ticket, errand, client.answered_words(), reply, key_exists);
             }));
  return true;
}

bool NearCache::serve_each_key(Client& client, Args keys, const Errand& errand) {
  wire::Reply out = client.reply();
  const size_t start = out.mark();
  out.array(keys.size());
  bool whole = true;
  for (const std::string_view key : keys) {
    const auto asked = question(key, "", errand);
    const std::string_view reply = asked ? find(*asked) : std::string_view();
    whole = whole && !reply.empty() && out.mark() - start < most_bytes_;
    if (whole) out.raw(reply);
    if (!asked || !reply.empty() || !begin_copy(*asked)) continue;
    own_.ask({"GET", key}, {.db = errand.db},
             [this, digest = asked->digest](std::string_view value) { keep(digest, value); });
  }
  if (!whole) out.rewind(start);
  return whole;
}

bool NearCache::begin_copy(const Question& question) {
  const auto tag = static_cast<uint16_t>(question.digest >> 32);
  if (std::exchange(recent_[question.digest % recent_misses], tag) != tag &&
      !copies_.contains(question.digest)) {
    return false;
  }
  const auto version = shared_.marks->version_to_copy(*question.mark);
  const size_t size = question.key.size() + question.form.size();
  if (!version || size > largest_question || bytes_ >= most_bytes_) return false;
  const auto [entry, added] = copies_.try_emplace(question.digest);
  Copy& copy = entry->second;
  // A key that was missing, or too large, is not asked about again until it changes or is swept.
  const bool in_vain = !added && copy.version == *version && copy.reply().empty();
  if (copy.answers_owed > 0 || in_vain) return false;

  bytes_ += size + (added ? bookkeeping_a_copy : 0) - copy.bytes.size();
  copy = {.bytes = std::string(question.key).append(question.form),
          .key_size = static_cast<uint32_t>(question.key.size()),
          .form_size = static_cast<uint32_t>(question.form.size()),
          .mark = question.mark,
          .version = *version,
          .expires = wire::Clock::time_point::max(),
          .answers_owed = 1};
  limit_life(question.digest, question.db, Views{"PTTL", question.key});
  return true;
}

void NearCache::limit_life(uint64_t digest, uint32_t db, Args question) {
  ++copies_.at(digest).answers_owed;
  own_.ask(Request::of(question), {.db = db},
           job_of([this, digest, sent = own_.lane().loop().now()](std::string_view ttls) {
             Copy& copy = copies_.at(digest);
             --copy.answers_owed;
             copy.expires = std::min<wire::Clock::time_point>(copy.expires, sent + life_of(ttls));
           }));
}

void NearCache::limit_life_by_fields(uint64_t digest, const Errand& errand, Args read) {
  Views words = fields_in(copies_.at(digest).reply(), errand.read, read);
  if (words.empty()) return;
  const std::string count = std::to_string(words.size());
  words.insert(words.begin(), {"HPTTL", read[1], "FIELDS", count});
  limit_life(digest, errand.db, words);
}

void NearCache::keep(uint64_t digest, std::string_view reply) {
  Copy& copy = copies_.at(digest);
  --copy.answers_owed;
  if (is_error_reply(reply) || has_only_nils(reply) || reply.size() > largest_reply ||
      bytes_ + reply.size() > most_bytes_) {
    return;
  }
  copy.bytes += reply;
  bytes_ += reply.size();
}

void NearCache::sweep() {
  boost::unordered::erase_if(copies_, [this](const auto& entry) {
    const bool gone = entry.second.answers_owed == 0 && !is_good(entry.second);
    if (gone) bytes_ -= entry.second.bytes.size() + bookkeeping_a_copy;
    return gone;
  });
}

}  // namespace seawall::proxy::remote
