#include "proxy/guard/rule.h"

#include "proxy/config/id_limit.h"
#include "proxy/guard/replies.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick_interval = 5ms;
/// A timer cannot be taken back, so none is set far ahead.
constexpr Duration longest_sleep = 1s;

/// The embedded backend has one gateway, whose own leases are all there are.
bool is_shared(const RuleConfig& config, const RuleContext& context) {
  return config.shared && config.is_on() && context.cache.has_other_writers();
}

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

Rule::Rule(RuleConfig config, RuleContext context)
    : config_(std::move(config)),
      counters_(context.threads),
      due_(context.due_keys),
      sees_every_store_(config_.filter || config_.feed || is_shared(config_, context) ||
                        config_.mode == Mode::shadow),
      followed_(context.followed_keys),
      leases_(config_, followed_),
      admission_(config_, followed_),
      refresh_(followed_, due_),
      context_(std::move(context)),
      tether_(context_.cache, context_.home, context_.worker, context_.origin),
      absent_reply_(config_.absent.kind == AbsentReply::Kind::error
                        ? error_reply("ERR absent: no row has this id")
                        : value_reply(config_.absent.marker)),
      shared_(is_shared(config_, context_)
                  ? std::make_unique<SharedLeases>(config_, tether_.cache())
                  : nullptr),
      eraser_(config_, tether_.cache(), tether_.home(), followed_,
              {.owns = [this](std::string_view key) { return owns(key); },
               .before_repeat = [this](std::string_view key) { invalidate(key, tether_.home()); },
               .after_sweep = [this] { after_sweep(); }}),
      stale_fills_(config_, context_.nils, eraser_, shared_.get(), tether_.cache(), tether_.home()),
      outage_(config_, due_, tether_.home()) {
  if (config_.filter) add_filter();
  if (config_.mode == Mode::shadow) {
    shadow_ = std::make_unique<Shadow>(config_, tether_.home());
    return;
  }
  if (config_.load) add_loader();
  if (config_.warm) add_warmer();
  if (config_.feed) add_follower();
}

void Rule::add_filter() {
  Origin* source = config_.filter->file.empty() ? tether_.origin() : nullptr;
  filter_ = std::make_unique<IdFilter>(config_);
  filter_source_ = std::make_unique<FilterSource>(config_, *filter_, source, tether_.worker());
  if (!source || !config_.is_on()) return;
  confirmer_ = std::make_unique<Confirmer>(config_, *source, context_.max_queries, tether_.home());
}

void Rule::add_loader() {
  const auto on_stored = [this](std::string_view key, bool busy) {
    if (follower_ && follower_->is_unseen(key)) return stale_fills_.cap(key, tether_.home());
    stale_fills_.on_good_store(hash_key(key));
    if (!config_.refresh_early) return;
    const std::lock_guard locked(*this);
    refresh_.follow(key, busy, tether_.home().now());
  };
  const Loader::Means means{*tether_.origin(), tether_.cache(), tether_.home(), followed_,
                            outage_,           stale_fills_,    shared_.get()};
  loader_ = std::make_unique<Loader>(config_, context_.max_queries, means, on_stored);
}

void Rule::add_warmer() {
  const auto hot_keys = [this] {
    std::vector<std::string> keys;
    for (HotKeys::Hot& hot : context_.hot_keys.top(context_.serial)) {
      keys.push_back(std::move(hot.key));
    }
    return keys;
  };
  warmer_ = std::make_unique<Warmer>(
      config_, Warmer::Means{tether_.cache(), tether_.home(), tether_.origin(), loader_.get(),
                             [this](std::string_view key) { note_own_store(key); }, hot_keys});
}

void Rule::add_follower() {
  FeedFollower::Hooks hooks{
      .owns = [this](std::string_view key) { return owns(key); },
      .invalidate = [this](std::string_view key) { invalidate(key, tether_.home()); },
      .invalidate_all = [this] { invalidate_all(); },
      .rebuild_filter = [this] { filter_source_->rebuild(); },
      .on_attempt = [this](bool gap) { on_feed_attempt(gap); }};
  follower_ = std::make_unique<FeedFollower>(config_, eraser_, filter_.get(), tether_.worker(),
                                             std::move(hooks));
}

void Rule::start() {
  if ((loader_ || confirmer_) && !config_.rows.empty()) {
    tether_.origin()->inspect(config_.rows, [this](const Result<RowsInfo>& rows) {
      if (rows.ok()) return warn_of_rows(config_, *rows);
      log::warning("Rule {}: {}", log::quoted(config_.match.text()), rows.message());
    });
  }
  // What was read before the feed began would have to be read again.
  if (!follower_) on_feed_attempt(false);
}

void Rule::on_feed_attempt(bool gap) {
  const bool first = !feed_tried_.exchange(true);
  if (filter_source_ && (first || gap)) filter_source_->rebuild();
  if (first && !gap) after_sweep();
}

/// A file is no newer than the values that a sweep has just removed, so only an origin replaces
/// them.
void Rule::after_sweep() {
  const bool first = !feed_settled_.exchange(true);
  if (warmer_ && (first || config_.warm->file.empty())) warmer_->request();
}

void Rule::stop() {
  if (filter_source_) filter_source_->stop();
  if (warmer_) warmer_->stop();
}

void Rule::retire() {
  tether_.cut();
  if (loader_) loader_->stop_storing();
  on_flush();
}

void Rule::inherit_nils(Duration time) {
  if (config_.is_on()) stale_fills_.expect_fills(tether_.home().now(), time);
}

bool Rule::is_ready() const {
  return feed_settled_ && (!filter_source_ || filter_source_->has_tried()) &&
         (!warmer_ || warmer_->runs() > 0);
}

Status Rule::warm() {
  if (!warmer_) return Error(shadow_ ? "is in shadow mode, which stores nothing" : "has no warm");
  warmer_->request();
  return {};
}

Status Rule::rebuild() {
  if (!filter_source_) return Error("has no filter");
  filter_source_->rebuild();
  return {};
}

void Rule::sample(std::string_view key, size_t thread) {
  HotKeys& hot_keys = context_.hot_keys;
  const uint32_t weight = counters_.next_sample(thread, hot_keys.reads_of(thread));
  hot_keys.sample(thread, context_.serial, key, weight);
}

bool Rule::refresh_by_nil(std::string_view key, const Holder& holder, size_t thread) {
  const KeyDigest digest = hash_key(key);
  std::unique_lock locked(*this);
  const Time now = tether_.home().now();
  if (!refresh_.hit(digest) || (caps_misses() && !admission_.try_take(digest, now))) return false;
  counters_.add(thread, Counter::early_refreshes);
  if (!loader_) {
    using SecondRead = Profile::SecondRead;
    const SecondRead second = config_.profile.second_read;
    refresh_.spend(digest, second == SecondRead::decides || second == SecondRead::completes);
    leases_.grant(digest, holder, now, true);
    return true;
  }
  refresh_.forget(digest);
  locked.unlock();
  loader_->refresh(key);
  return false;
}

bool Rule::awaits_refill(std::string_view key) {
  if (!followed_.may_hold(key)) return false;
  const std::lock_guard locked(mutex_);
  return refresh_.is_spent(hash_key(key));
}

Rule::Screening Rule::screen(std::string_view key) {
  if (!config_.match.has_id()) return {Verdict::pass};
  const std::string_view id = config_.match.id_of(key);
  if (is_too_long(config_, id) || !config_.id.accepts(id)) {
    return {Verdict::absent, Counter::bad_ids};
  }
  if (loader_ && loader_->knows_absent(key)) return {Verdict::absent, Counter::cached_absences};
  return {filter_ ? filter_->judge(id, tether_.home()) : Verdict::pass};
}

void Rule::count_rejection(Counter cause, const Read& read, size_t thread) {
  counters_.add(thread, Counter::rejections);
  counters_.add(thread, rejection_saves_load(read) ? cause : Counter::nils);
}

/// Nothing is confirmed with the origin, so a suspect id is taken for absent.
void Rule::shadow_miss(std::string_view key, const Read& read, size_t thread) {
  if (is_second_half(read)) return;
  if (const Screening screening = screen(key); screening.verdict != Verdict::pass) {
    if (rejection_saves_load(read)) counters_.add(thread, screening.cause);
  } else if (shadow_->on_miss(hash_key(key))) {
    counters_.add(thread, Counter::cached_absences);
  }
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

void Rule::unlock() {
  const std::lock_guard locked(mutex_, std::adopt_lock);
  const bool waves_through = leases_.samples_exhausted() && !caps_misses() && !shared_;
  if (waves_through != waves_misses_through()) waves_through_ = waves_through;

  const bool idle = leases_.is_idle() && admission_.is_idle();
  if (idle && refresh_.next_tick() == Time::max()) return;
  const Time now = tether_.home().now();
  const Time soonest = now + tick_interval;
  const Time wanted =
      idle ? std::clamp(refresh_.next_tick(), soonest, now + longest_sleep) : soonest;
  if (wanted >= next_tick_) return;
  next_tick_ = wanted;
  tether_.home().post_at(wanted, [this, wanted] { tick(wanted); });
}

void Rule::tick(Time time) {
  std::vector<EarlyRefresh::Question> questions;
  if (const std::lock_guard locked(*this); time == next_tick_) {
    next_tick_ = Time::max();
    const Time now = tether_.home().now();
    leases_.tick(now);
    if (tether_.cache().has_other_writers() || tether_.is_cut()) leases_.peek(now);
    admission_.tick(now, leases_.overdue_after());
    questions = refresh_.tick(now);
  }
  for (const EarlyRefresh::Question& question : questions) {
    tether_.cache().time_to_live(
        config_.db, question.key, [this, question](std::optional<Millis> ttl) {
          const std::lock_guard locked(*this);
          const Duration fill_time = loader_ ? loader_->load_time() : leases_.record().fill_time();
          refresh_.learn(question, ttl, fill_time, tether_.home().now());
        });
  }
}

}  // namespace seawall::proxy
