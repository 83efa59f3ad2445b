#include "proxy/guard/held_read.h"

#include <algorithm>

#include "proxy/guard/replies.h"

namespace seawall::proxy {
namespace {

/// Its share of the stages' and the caller's tables.
constexpr size_t bookkeeping_a_key = 256;
constexpr size_t framing_a_value = 16;

}  // namespace

HeldRead::HeldRead(Cache& cache, Caller& caller, const Read& read, std::span<const Found> found,
                   std::span<Rule* const> rules)
    : cache_(cache),
      caller_(caller.shared_from_this()),
      request_(read.words),
      read_{read.kind, read.db, read.protocol, request_.args()},
      size_(sizeof *this + request_.memory_usage()) {
  const Time now = caller.executor().now();
  parts_.reserve(found.size());
  for (size_t at = 0; at < found.size(); ++at) {
    Rule* const rule = rules[at];
    const Step step = !rule ? Step::settled : (found[at].missing ? Step::missing : Step::hit);
    parts_.push_back({read_.keys()[at], rule, std::string(found[at].reply), step});
    size_ += sizeof(Part) + bookkeeping_a_key + found[at].reply.size();
    if (rule) parts_.back().keeps_rule = rule->token();
    if (step != Step::missing) continue;

    parts_.back().unreachable = found[at].unreachable;
    deadline_ = std::min<Time>(deadline_, now + rule->config().max_wait);
    parts_.back().digest = hash_key(parts_.back().key);
    (rule->loader() ? read_through_keys_ : cache_aside_keys_).push_back(parts_.back().digest);
    if (rule->loader()) continue;
    const auto seat = std::partition_point(seats_.begin(), seats_.end(),
                                           [&](const Seat& other) { return other.rule < rule; });
    if (seat != seats_.end() && seat->rule == rule) continue;
    seats_.insert(seat, {rule, rule->caps_misses() ? caller.ticket_for(*rule) : nullptr});
  }
}

void HeldRead::start(ReplySlot& slot) {
  slot_ = &slot;
  for (Part& part : parts_) {
    if (part.step == Step::missing) screen(part);
  }
  advance();
  if (!ended_ && deadline_ <= caller_->executor().now()) time_out();
  slot_ = nullptr;
  if (ended_) return;

  for (const Part& part : parts_) {
    if (part.step != Step::hit && part.step != Step::settled) count(part, Counter::waits);
  }
  answer_ = slot.hold();
  place_ = caller_->backpressure().enter();
  caller_->hold(shared_from_this());
}

void HeldRead::screen(Part& part) {
  if (part.rule->is_second_half(read_) && !part.rule->loader() &&
      caller_->reads_again(part.digest)) {
    part.step = Step::settled;
    return;
  }
  const Rule::Screening screening = part.rule->screen(part.key);
  if (screening.verdict == Verdict::absent) return reject(part, screening.cause);
  if (screening.verdict == Verdict::pass) return;
  const std::string_view id = part.rule->config().match.id_of(part.key);
  if (!part.rule->confirmer()->ask(id, asker_for(part))) return overload(part);
  part.step = Step::confirming;
  ++awaited_;
}

void HeldRead::advance() {
  if (ended_ || awaited_ > 0) return;
  if (Backpressure& backpressure = caller_->backpressure();
      !slot_ && !backpressure.lets_pass(place_)) {
    return backpressure.put_off(place_, [self = shared_from_this()] { self->advance(); });
  }
  take_stand_ins();
  if (failed_part()) return finish();
  if (std::exchange(should_look_again_, false)) return look_again();
  for (Part& part : parts_) {
    if (part.step == Step::missing && part.rule->loader()) load(part);
  }
  if (awaited_ > 0 || should_look_again_ || failed_part()) return advance();
  claim();
  if (should_look_again_) return advance();
  if (waiting_in_) return;
  has_claims() ? claim_shared() : finish();
}

void HeldRead::take_stand_ins() {
  for (Part& part : parts_) {
    if (part.step != Step::missing || !part.unreachable) continue;
    SharedRow kept = part.rule->kept_value(part.key);
    if (!kept) continue;
    if (!part.rule->is_second_half(read_)) count(part, Counter::coalesced);
    settle(part, std::move(kept));
  }
}

void HeldRead::look_again() {
  std::vector<Part*> missing;
  std::vector<std::string_view> words{read_.words[0]};
  for (Part& part : parts_) {
    if (part.step != Step::missing) continue;
    part.looked_again = true;
    // A look would only sit out the backend's timeout.
    if (part.unreachable) continue;
    missing.push_back(&part);
    words.push_back(part.key);
  }
  if (missing.empty()) return advance();

  Read again = read_;
  if (again.kind == ReadKind::mget) again.words = words;
  ++awaited_;
  look(again, [self = shared_from_this(), missing](std::span<const Found> found) {
    for (size_t at = 0; at < missing.size(); ++at) {
      missing[at]->unreachable = found[at].unreachable;
      if (missing[at]->step != Step::missing || found[at].missing ||
          self->overwritten_.contains(missing[at]->digest)) {
        continue;
      }
      self->share(*missing[at], std::string(found[at].reply));
    }
    --self->awaited_;
    self->advance();
  });
}

void HeldRead::look(const Read& read, std::function<void(std::span<const Found>)> done) {
  caller_->backpressure().begin_look();
  cache_.look(read, [caller = caller_, done = std::move(done)](std::span<const Found> found) {
    caller->backpressure().end_look();
    done(found);
  });
}

void HeldRead::load(Part& part) {
  const Loader::Miss miss{caller_.get(), !part.looked_again, part.unreachable,
                          overwritten_.contains(part.digest)};
  switch (part.rule->loader()->ask(part.key, asker_for(part), miss)) {
    case Loader::Asked::just_stored: should_look_again_ = true; return;
    case Loader::Asked::overloaded: return overload(part);
    case Loader::Asked::yes: part.step = Step::loading; ++awaited_;
  }
}

void HeldRead::deliver(size_t part, SharedRow row) {
  caller_->executor().post([self = shared_from_this(), part, row = std::move(row)] {
    if (self->ended_ || self->parts_[part].step == Step::settled) return;
    --self->awaited_;
    self->take_row(self->parts_[part], row);
    self->advance();
  });
}

void HeldRead::take_row(Part& part, SharedRow row) {
  if (row->outcome == Row::Outcome::absent) {
    return reject(part, part.step == Step::confirming ? std::optional(Counter::filter_rejections)
                                                      : std::nullopt);
  }
  if (part.step == Step::confirming || row->loaded_elsewhere) {
    // A filter that cannot confirm rejects nothing, so an error goes this way too.
    if (row->outcome == Row::Outcome::value && !row->respelled) {
      part.rule->filter()->add(part.rule->config().match.id_of(part.key));
    }
    part.step = Step::missing;
    should_look_again_ = true;
  } else if (row->outcome == Row::Outcome::error) {
    if (!take_last_value(part)) settle(part, error_reply("ERR " + row->text));
  } else {
    settle(part, std::move(row));
    loaded_ = true;
  }
}

bool HeldRead::take_last_value(Part& part) {
  const SharedRow last = part.rule->loader()->last_value(part.key);
  if (!last) return false;
  count(part, Counter::stale_values);
  settle(part, last);
  return true;
}

void HeldRead::reject(Part& part, std::optional<Counter> cause) {
  cause ? part.rule->count_rejection(*cause, read_, caller_->thread())
        : count(part, Counter::rejections);
  settle(part, std::string(part.rule->absent_reply(read_).value_or(part.reply)));
}

/// A cache-aside key that may miss is left missing, to get its nil when the read ends.
void HeldRead::overload(Part& part) {
  count(part, Counter::overloads);
  const RuleConfig& config = part.rule->config();
  if (config.load) {
    if (take_last_value(part)) return;
    settle(part, error_reply(fmt::format("ERR overloaded: origin {} cannot answer within {}",
                                         config.origin, format_duration(config.max_wait))));
  } else if (config.on_overload == Overload::error) {
    settle(part, error_reply(fmt::format("ERR overloaded: this miss cannot be served within {}",
                                         format_duration(config.max_wait))));
  } else {
    part.step = Step::missing;
  }
}

void HeldRead::share(Part& part, std::string reply) {
  if (!is_error_reply(reply) && !part.rule->is_second_half(read_)) count(part, Counter::coalesced);
  settle(part, std::move(reply));
}

void HeldRead::settle(Part& part, std::string reply) {
  part.reply = std::move(reply);
  part.step = Step::settled;
}

void HeldRead::settle(Part& part, SharedRow row) {
  part.row = std::move(row);
  part.step = Step::settled;
}

void HeldRead::time_out() {
  const auto self = shared_from_this();
  for (Part& part : parts_) {
    if (part.step != Step::hit && part.step != Step::settled) overload(part);
  }
  if (!failed_part()) {
    const auto locks = lock_rules();
    take_leases(caller_->executor().now(), true);
  }
  finish();
}

void HeldRead::end_with_nil() {
  const auto self = shared_from_this();
  for (Part& part : parts_) {
    if (part.step == Step::hit || part.step == Step::settled || part.rule->loader()) continue;
    if (part.step == Step::confirming) --awaited_;
    give_nil(part, false);
  }
  stop_waiting();
  advance();
}

bool HeldRead::awaits(const KeyTest& free) const {
  return std::any_of(parts_.begin(), parts_.end(), [&](const Part& part) {
    return part.step != Step::hit && part.step != Step::settled && free(read_.db, part.key);
  });
}

void HeldRead::abandon() {
  const auto self = shared_from_this();
  end();
  answer_ = nullptr;
}

void HeldRead::finish() {
  const auto self = shared_from_this();
  end();
  // GETEX has yet to set its TTL on the value.
  if (loaded_ && read_.kind == ReadKind::getex)
    look(read_, [](std::span<const Found> /*found*/) {});
  const std::string reply = joined_reply();
  caller_->backpressure().count_reply(reply.size());
  slot_ ? slot_->replace(reply) : std::exchange(answer_, nullptr)(reply);
}

void HeldRead::end() {
  ended_ = true;
  stop_waiting();
  if (std::any_of(seats_.begin(), seats_.end(), [](const Seat& seat) { return seat.joined; })) {
    const auto locks = lock_rules();
    leave_tickets(caller_->executor().now());
  }
  if (!slot_) caller_->release(*this);
}

/// Comes last, so that the read never waits while it holds the lease of a refresh.
void HeldRead::refresh_hits() {
  if (read_.kind == ReadKind::getex) return;
  for (Part& part : parts_) {
    if (part.step != Step::hit || !part.rule->may_be_due(part.key)) continue;
    std::string nil = nil_reply(read_);
    if (part.reply == nil || !refreshes(part)) continue;
    part.reply = std::move(nil);
    part.rule->note_nil(part.key, read_, *caller_, {});
  }
}

bool HeldRead::refreshes(const Part& part) {
  using SecondRead = Profile::SecondRead;
  Rule& rule = *part.rule;
  const SecondRead second_read = rule.config().profile.second_read;
  const KeyDigest digest = hash_key(part.key);
  const bool may_be_second = second_read != SecondRead::completes || rule.is_second_half(read_);
  if (second_read != SecondRead::ordinary && may_be_second && caller_->reads_again(digest)) {
    if (second_read == SecondRead::closes) return false;
    if (rule.awaits_refill(part.key)) return true;
  }
  if (rule.is_second_half(read_)) return false;
  if (!rule.refresh_by_nil(part.key, caller_->holder(), caller_->thread())) return false;
  caller_->note_nil(digest);
  return true;
}

std::string HeldRead::joined_reply() {
  if (const Part* failed = failed_part()) return failed->reply;
  size_t bytes = 0;
  for (const Part& part : parts_) bytes += part.row ? part.row->text.size() : part.reply.size();
  if (bytes > wire::Reply::max_size) return too_large_reply();
  refresh_hits();
  if (read_.kind != ReadKind::mget) return take_reply(parts_[0]);
  std::string reply = fmt::format("*{}\r\n", parts_.size());
  reply.reserve(bytes + parts_.size() * framing_a_value);
  for (Part& part : parts_) reply += take_reply(part);
  return reply;
}

std::string HeldRead::take_reply(Part& part) const {
  return part.row ? row_reply(read_, *part.row, part.rule->shape()) : std::move(part.reply);
}

/// Clients do not expect an error inside MGET's reply, so one key's error is the whole read's.
const HeldRead::Part* HeldRead::failed_part() const {
  const auto failed = std::find_if(parts_.begin(), parts_.end(),
                                   [](const Part& part) { return is_error_reply(part.reply); });
  return failed == parts_.end() ? nullptr : &*failed;
}

void HeldRead::count(const Part& part, Counter counter) const {
  part.rule->counters().add(caller_->thread(), counter);
}

Asker HeldRead::asker_for(const Part& part) {
  return {weak_from_this(), static_cast<size_t>(&part - parts_.data())};
}

}  // namespace seawall::proxy
