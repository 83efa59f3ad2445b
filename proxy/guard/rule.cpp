#include "proxy/guard/rule.h"

#include "proxy/guard/replies.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick_interval = 5ms;
/// A timer cannot be taken back, so none is set far ahead.
constexpr Duration longest_sleep = 1s;

void warn_of_rows(const RuleConfig& config, const RowsInfo& rows) {
  const std::string match = log::quoted(config.match.text());
  if (rows.lookup_scans) {
    log::warning("Rule {}: looking up an id scans the table; give the id column an index", match);
  }
  if (config.load && rows.value_columns == 0) {
    log::warning("Rule {}: load needs a column for the value in rows, after the id", match);
  }
}

}  // namespace

Rule::Rule(const RuleConfig& config, const RuleContext& context)
    : config_(config),
      counters_(context.threads),
      due_(context.due_keys),
      sees_every_change_(config.filter || config.warm),
      followed_(context.followed_keys),
      leases_(config, followed_),
      admission_(config, followed_),
      refresh_(followed_, due_),
      context_(context),
      absent_reply_(config.absent.kind == AbsentReply::Kind::error
                        ? error_reply("ERR absent: no row has this id")
                        : value_reply(config.absent.marker)) {
  if (config.filter) {
    Origin* source = config.filter->file.empty() ? context.origin : nullptr;
    filter_ = std::make_unique<IdFilter>(config);
    filter_source_ = std::make_unique<FilterSource>(config, *filter_, source, context.worker);
    if (source) {
      confirmer_ = std::make_unique<Confirmer>(config, *source, context.max_queries, context.home);
    }
  }
  if (config.load) {
    const auto follow = [this](std::string_view key, bool busy) {
      if (!config_.refresh_early) return;
      const std::lock_guard locked(*this);
      refresh_.follow(key, busy, context_.home.now());
    };
    loader_ = std::make_unique<Loader>(config, *context.origin, context.max_queries, context.cache,
                                       context.home, followed_, follow);
  }
  if (config.warm) {
    warmer_ = std::make_unique<Warmer>(
        config, Warmer::Means{context.cache, context.home, context.origin, loader_.get()},
        [this](std::string_view key) { note_change(key, Change::stored, context_.home); });
  }
}

void Rule::start() {
  if (loader_ || confirmer_) {
    context_.origin->inspect(config_.rows, [this](const Result<RowsInfo>& rows) {
      if (rows.ok()) return warn_of_rows(config_, *rows);
      log::warning("Rule {}: {}", log::quoted(config_.match.text()), rows.message());
    });
  }
  if (filter_source_) filter_source_->start();
  if (warmer_) warmer_->start([this] { sees_every_change_ = filter_ != nullptr; });
}

void Rule::stop() {
  if (filter_source_) filter_source_->stop();
  if (warmer_) warmer_->stop();
}

bool Rule::is_ready() const {
  return (!filter_source_ || filter_source_->has_tried()) && (!warmer_ || warmer_->has_ended());
}

bool Rule::refresh_by_nil(std::string_view key, const Holder& holder, size_t thread) {
  const KeyDigest digest = hash_key(key);
  std::unique_lock locked(*this);
  const Time now = context_.home.now();
  if (!refresh_.hit(digest) || (caps_misses() && !admission_.try_take(digest, now))) return false;
  refresh_.forget(digest);
  counters_.add(thread, Counter::early_refreshes);
  if (!loader_) {
    leases_.grant(digest, holder, now, true);
    return true;
  }
  locked.unlock();
  loader_->refresh(key);
  return false;
}

Verdict Rule::screen(std::string_view key) {
  if (!config_.match.has_id()) return Verdict::pass;
  const std::string_view id = config_.match.id_of(key);
  if (!config_.id.accepts(id) || (loader_ && loader_->knows_absent(key))) return Verdict::absent;
  return filter_ ? filter_->judge(id, context_.home) : Verdict::pass;
}

std::optional<std::string_view> Rule::absent_reply(const Read& read) const {
  using Kind = AbsentReply::Kind;
  const Kind kind = config_.absent.kind;
  if (kind == Kind::nil || (kind == Kind::marker && read.reads_hash())) return std::nullopt;
  return absent_reply_;
}

bool Rule::has_open_lease(std::string_view key) {
  if (!followed_.may_hold(key)) return false;
  const std::lock_guard locked(mutex_);
  return leases_.is_open(hash_key(key));
}

void Rule::before_change(std::string_view key, Change change) {
  if (warmer_ && change == Change::deleted) warmer_->on_delete(key);
  if (loader_ && followed_.may_hold(key)) loader_->overtake(hash_key(key));
}

void Rule::note_change(std::string_view key, Change change, Batch& writer) {
  if (filter_ && change == Change::stored) filter_->add(config_.match.id_of(key));
  if (warmer_ && change == Change::deleted) warmer_->on_delete(key);
  if (!followed_.may_hold(key)) return;

  const KeyDigest digest = hash_key(key);
  if (loader_) loader_->overtake(digest);
  const std::lock_guard locked(*this);
  if (change == Change::deleted) return refresh_.forget(digest);

  const Time now = context_.home.now();
  const Leases::Fill fill = leases_.store(digest, now);
  admission_.fill(digest, now);
  if (fill.answers_nil && config_.refresh_early) {
    refresh_.follow(key, fill.busy, now);
  } else {
    refresh_.forget(digest);
  }
  if (!fill.needs_settling) return;
  writer.at_end([this, digest] {
    const std::lock_guard settling(mutex_);
    leases_.settle(digest);
  });
}

void Rule::on_flush() {
  if (loader_) loader_->overtake_all();
  if (warmer_) warmer_->on_flush();
  const std::lock_guard locked(mutex_);
  refresh_.forget_all();
}

void Rule::unlock() {
  const std::lock_guard locked(mutex_, std::adopt_lock);
  const bool waves_through = leases_.samples_exhausted() && !caps_misses();
  if (waves_through != waves_misses_through()) waves_through_ = waves_through;

  const bool idle = leases_.is_idle() && admission_.is_idle();
  if (idle && refresh_.next_tick() == Time::max()) return;
  const Time now = context_.home.now();
  const Time soonest = now + tick_interval;
  const Time wanted =
      idle ? std::clamp(refresh_.next_tick(), soonest, now + longest_sleep) : soonest;
  if (wanted >= next_tick_) return;
  next_tick_ = wanted;
  context_.home.post_at(wanted, [this, wanted] { tick(wanted); });
}

void Rule::tick(Time time) {
  std::vector<EarlyRefresh::Question> questions;
  if (const std::lock_guard locked(*this); time == next_tick_) {
    next_tick_ = Time::max();
    const Time now = context_.home.now();
    leases_.tick(now);
    admission_.tick(now, leases_.overdue_after());
    questions = refresh_.tick(now);
  }
  for (const EarlyRefresh::Question& question : questions) {
    context_.cache.time_to_live(
        config_.db, question.key, [this, question](std::optional<Millis> ttl) {
          const std::lock_guard locked(*this);
          const Duration fill_time = loader_ ? loader_->load_time() : leases_.record().fill_time();
          refresh_.learn(question, ttl, fill_time, context_.home.now());
        });
  }
}

}  // namespace seawall::proxy
