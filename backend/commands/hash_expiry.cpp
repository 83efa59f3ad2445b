// Commands on the deadlines of hash fields. Whatever their form, they are logged as HSET, HDEL,
// HPEXPIREAT and HPERSIST.

#include "backend/commands/collections.h"
#include "backend/commands/deadline.h"
#include "backend/commands/repeats.h"
#include "backend/engine/room.h"
#include "backend/types/hash.h"

namespace seawall::backend {
namespace {

constexpr int64_t no_such_field = -2;
constexpr int64_t no_deadline = -1;

/// `FIELDS count` and as many groups of `words_each`, which end the request.
Result<Args> parse_fields(Arguments& args, size_t words_each = 1) {
  if (!args.take("fields", 1)) {
    return Error("ERR Mandatory argument FIELDS is missing or not at the right position");
  }
  const size_t count =
      TRY(args.integer(1, INT_MAX, "ERR Parameter `numFields` should be greater than 0"));
  if (count * words_each == args.remaining()) return args.rest();
  return Error("ERR The `numfields` parameter must match the number of arguments");
}

Result<Deadline> parse_deadline(const Context& ctx, Arguments& args, TimeForm form) {
  const int64_t time = TRY(args.integer());
  if (time < 0) return Error("ERR invalid expire time, must be >= 0");
  const Deadline deadline = TRY(to_deadline(ctx, args, time, form));
  if (deadline > FieldDeadlines::latest) return invalid_expire_time(args);
  return deadline;
}

std::optional<TimeForm> take_time_form(Arguments& args) {
  if (args.take("ex", 1)) return TimeForm{1000, true};
  if (args.take("px", 1)) return TimeForm{1, true};
  if (args.take("exat", 1)) return TimeForm{1000, false};
  if (args.take("pxat", 1)) return TimeForm{1, false};
  return std::nullopt;
}

/// Gives fields of one hash one deadline: `never` takes theirs away, and a past one deletes them.
class DeadlineChange {
 public:
  DeadlineChange(Context& ctx, std::string_view key, Hash* hash, Deadline deadline)
      : ctx_(ctx), key_(key), hash_(hash), deadline_(deadline) {}

  bool deletes() const { return deadline_ == past || ctx_.has_passed(deadline_); }

  /// The field exists. Says whether that changed it.
  bool apply(std::string_view field) {
    if (deadline_ == never && hash_->deadline(field) == never) return false;
    deletes() ? void(hash_->erase(field)) : hash_->set_deadline(field, deadline_);
    fields_.push_back(field);
    return true;
  }

  void finish() {
    if (fields_.empty()) return;
    const wire::NumberText time(deadline_);
    const wire::NumberText count(std::ssize(fields_));
    using Words = std::vector<std::string_view>;
    Words words = deletes()            ? Words{"HDEL", key_}
                  : deadline_ == never ? Words{"HPERSIST", key_, "FIELDS", count}
                                       : Words{"HPEXPIREAT", key_, time, "FIELDS", count};
    words.insert(words.end(), fields_.begin(), fields_.end());
    ctx_.log_as(words);
    ctx_.note_field_deadline(key_, hash_->earliest_deadline());
    const char* event = deletes() ? "hdel" : deadline_ == never ? "hpersist" : "hexpire";
    shrank(ctx_, key_, Event::hash, event, hash_->size());
  }

  static constexpr Deadline past = -1;

 private:
  Context& ctx_;
  std::string_view key_;
  Hash* hash_;
  Deadline deadline_;
  std::vector<std::string_view> fields_;
};

template <int64_t unit_ms, bool relative>
Outcome hexpire(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  Hash* hash = TRY(ctx.edit<Hash>(key));
  const Deadline deadline = TRY(parse_deadline(ctx, args, {unit_ms, relative}));
  DeadlineCondition condition;
  condition.take(args);
  const Args fields = TRY(parse_fields(args));
  DeadlineChange change(ctx, key, hash, deadline);
  out.array(fields.size());
  for (const std::string_view field : fields) {
    if (!hash || !hash->get(field)) {
      out.integer(no_such_field);
    } else {
      const bool applies = condition.allows(hash->deadline(field), deadline) && change.apply(field);
      out.integer(applies ? 1 + change.deletes() : 0);
    }
  }
  change.finish();
  return done;
}

Outcome hpersist(Context& ctx, Arguments args, Reply& out) {
  Hash* hash = TRY(ctx.edit<Hash>(args.next()));
  const Args fields = TRY(parse_fields(args));
  DeadlineChange change(ctx, args[1], hash, never);
  out.array(fields.size());
  for (const std::string_view field : fields) {
    out.integer(!hash || !hash->get(field) ? no_such_field : change.apply(field) ? 1 : no_deadline);
  }
  change.finish();
  return done;
}

template <int64_t unit_ms, bool relative>
Outcome httl(Context& ctx, Arguments args, Reply& out) {
  const Hash& hash = *TRY(read_or_empty<Hash>(ctx, args.next()));
  const Args fields = TRY(parse_fields(args));
  out.array(fields.size());
  for (const std::string_view field : fields) {
    const Deadline deadline = hash.deadline(field);
    if (deadline == never) {
      out.integer(hash.get(field) ? no_deadline : no_such_field);
    } else {
      out.integer((deadline - (relative ? ctx.now : 0) + unit_ms - 1) / unit_ms);
    }
  }
  return done;
}

Outcome get_and_change(Context& ctx, Arguments& args, Reply& out,
                       std::optional<Deadline> deadline) {
  const Args fields = TRY(parse_fields(args));
  Hash* hash = TRY(ctx.edit<Hash>(args[1]));
  Repeats repeats(ctx);
  for (const std::string_view field : hash ? fields : Args())
    repeats.add(hash->get(field).value_or(""));
  TRY(repeats.check());
  TRY(check_room_for_reply(ctx, repeats.total()));
  DeadlineChange change(ctx, args[1], hash, deadline.value_or(never));
  out.array(fields.size());
  for (const std::string_view field : fields) {
    const auto value = hash ? hash->get(field) : std::nullopt;
    value ? out.bulk(*value) : out.null();
    if (value && deadline) change.apply(field);
  }
  change.finish();
  return done;
}

Outcome hgetdel(Context& ctx, Arguments args, Reply& out) {
  args.next();
  return get_and_change(ctx, args, out, DeadlineChange::past);
}

Outcome hgetex(Context& ctx, Arguments args, Reply& out) {
  args.next();
  std::optional<Deadline> deadline;
  if (const auto form = take_time_form(args)) deadline = TRY(parse_deadline(ctx, args, *form));
  if (!deadline && args.take("persist")) deadline = never;
  return get_and_change(ctx, args, out, deadline);
}

Outcome hsetex(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  std::optional<bool> must_exist;
  Deadline deadline = never;
  bool keeps = false;
  for (bool took = true; took;) {
    const bool has_expiry = keeps || deadline != never;
    if (const auto form = has_expiry ? std::nullopt : take_time_form(args)) {
      deadline = TRY(parse_deadline(ctx, args, *form));
    } else if (!must_exist && args.take("fnx")) {
      must_exist = false;
    } else if (!must_exist && args.take("fxx")) {
      must_exist = true;
    } else {
      took = !has_expiry && args.take_switch({{"keepttl", &keeps}});
    }
  }
  const Args pairs = TRY(parse_fields(args, 2));
  // Each field is logged by itself, under the key's name.
  Repeats names(ctx);
  for (size_t at = 0; at < pairs.size(); at += 2) names.add(key);
  TRY(names.check());
  TRY(check_room_for_reply(ctx, 0, 2 * names.total()));
  Hash* hash = TRY(ctx.edit<Hash>(key));
  for (size_t at = 0; must_exist && at < pairs.size(); at += 2) {
    if ((hash && hash->get(pairs[at])) != *must_exist) return reply_integer(out, 0);
  }
  if (!hash) hash = &ctx.store(key, Hash());
  for (size_t at = 0; at < pairs.size(); at += 2) {
    (hash->*(keeps ? &Hash::update : &Hash::set))(pairs[at], pairs[at + 1], ctx.limits().hash);
    ctx.log_field(key, *hash, pairs[at]);
  }
  ctx.changed(key, Event::hash, "hset");
  DeadlineChange change(ctx, key, hash, deadline);
  for (size_t at = 0; deadline != never && at < pairs.size(); at += 2) change.apply(pairs[at]);
  change.finish();
  return reply_integer(out, 1);
}

}  // namespace

Family hash_expiry_commands() {
  static constexpr Binding bindings[] = {{"hexpire", hexpire<1000, true>},
                                         {"hpexpire", hexpire<1, true>},
                                         {"hexpireat", hexpire<1000, false>},
                                         {"hpexpireat", hexpire<1, false>},
                                         {"httl", httl<1000, true>},
                                         {"hpttl", httl<1, true>},
                                         {"hexpiretime", httl<1000, false>},
                                         {"hpexpiretime", httl<1, false>},
                                         {"hpersist", hpersist},
                                         {"hgetdel", hgetdel},
                                         {"hgetex", hgetex},
                                         {"hsetex", hsetex}};
  return bindings;
}

}  // namespace seawall::backend
