#include "proxy/guard/warmer.h"

#include "proxy/guard/jitter.h"
#include "proxy/origin/ids_file.h"
#include "proxy/origin/warm_file.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_deletes = 1'000'000;
constexpr size_t max_listed_bytes = size_t{512} << 20;
constexpr size_t max_batch_bytes = size_t{4} << 20;

struct Listing {
  std::vector<std::string> ids;
  size_t bytes = 0;
  std::optional<Result<size_t>> outcome;

  /// False once there is no more room.
  bool add(std::string_view id) {
    bytes += sizeof(std::string) + ids.emplace_back(id).size();
    return bytes < max_listed_bytes;
  }
};

}  // namespace

/// The rows of one batch, as they come.
class Warmer::Tally final : public RowListener {
 public:
  Tally(Warmer& warmer, size_t size) : rows(size), warmer_(warmer) {}

  void deliver(size_t part, SharedRow row) override {
    warmer_.notify_after([&] {
      rows[part] = std::move(row);
      ++delivered;
    });
  }

  std::vector<SharedRow> rows;
  size_t delivered = 0;

 private:
  Warmer& warmer_;
};

Warmer::Warmer(const RuleConfig& config, Means means)
    : config_(config),
      warm_(*config.warm),
      means_(std::move(means)),
      listing_trouble_(config.match.text(), "listing the ids to warm"),
      saving_trouble_(config.match.text(), "saving hot keys") {}

/// Loads need none of this: they read the origin afresh, and the loader sees what overtakes them.
void Warmer::on_delete(std::string_view key) {
  if (!running_ || warm_.file.empty()) return;
  const std::lock_guard lock(mutex_);
  file_outdated_ |= deleted_.size() == max_deletes;
  if (!file_outdated_) deleted_.insert(hash_key(key));
}

void Warmer::on_flush() {
  const std::lock_guard lock(mutex_);
  file_outdated_ = true;
}

bool Warmer::was_deleted(KeyDigest key) {
  const std::lock_guard lock(mutex_);
  return file_outdated_ || deleted_.contains(key);
}

Status Warmer::warm_values() {
  const std::filesystem::path& file = warm_.file;
  std::vector<Item> items;
  size_t bytes = 0;
  size_t foreign = 0;
  Result<size_t> read = read_warm_file(file, [&](WarmRow row) {
    if (!config_.match.matches(row.key)) {
      if (foreign++ == 0) {
        log::warning("{}:{}: skipped {}, which is not a key of rule {}", file.string(), row.line,
                     log::quoted(row.key), log::quoted(config_.match.text()));
      }
      return true;
    }
    if (!row.ttl && config_.load) row.ttl = config_.load->ttl;
    if (row.ttl) row.ttl = jittered(*row.ttl, config_.jitter);
    bytes += row.key.size() + row.value.size();
    const KeyDigest digest = hash_key(row.key);
    items.push_back({std::move(row.key), std::move(row.value), row.ttl, false,
                     [this, digest] { return !was_deleted(digest); }});
    if (items.size() < std::min(batch_size, warm_.rate) && bytes < max_batch_bytes) return true;
    bytes = 0;
    return store(std::exchange(items, {}));
  });
  if (!items.empty()) store(std::move(items));
  if (foreign > 1) log::warning("{}: {} such rows were skipped in all", file.string(), foreign);
  TRY(std::move(read));
  const std::lock_guard lock(mutex_);
  if (file_outdated_) return Error("the cache was flushed, so the file may be out of date");
  return {};
}

/// The ids are fetched first and whole, since a paced stream would hold a connection for minutes.
Result<Warmer::Ids> Warmer::list_ids() {
  const auto listing = std::make_shared<Listing>();
  if (warm_.ids_query.empty()) {
    std::error_code error;
    if (warm_.ids_file.empty() && !std::filesystem::exists(warm_.hot_file, error)) return Ids();
    TRY(read_ids_file(warm_.ids_file.empty() ? warm_.hot_file : warm_.ids_file,
                      [&](std::string_view id) { return listing->add(id); }));
  } else {
    const auto take = [listing](std::span<const std::string> ids) {
      return std::all_of(ids.begin(), ids.end(), [&](const auto& id) { return listing->add(id); });
    };
    means_.origin->query_ids(warm_.ids_query, take, [this, listing](Result<size_t> outcome) {
      notify_after([&] { listing->outcome.emplace(std::move(outcome)); });
    });
    if (!await([&] { return listing->outcome.has_value(); })) return Ids();
    TRY(std::move(*listing->outcome));
  }
  if (listing->bytes >= max_listed_bytes) {
    log::warning("Rule {}: only the first {} MB of ids are warmed",
                 log::quoted(config_.match.text()), max_listed_bytes >> 20);
  }
  return std::move(listing->ids);
}

bool Warmer::load_all(const Ids& ids, size_t rate) {
  for (std::span<const std::string> rest = ids; !rest.empty();) {
    const size_t count = std::min({batch_size, rate, rest.size()});
    if (!load(rest.first(count), rate)) return false;
    rest = rest.subspan(count);
    if (running_) done_ += count;
  }
  return true;
}

bool Warmer::store(std::vector<Item> items) {
  if (!pace(items.size(), warm_.rate)) return false;
  const auto count = std::make_shared<std::optional<size_t>>();
  means_.home.post([this, count, items = std::move(items)]() mutable {
    std::vector<std::string> keys;
    keys.reserve(items.size());
    for (const Item& item : items) keys.push_back(item.key);
    means_.cache.store(
        config_.db, std::move(items),
        [this, count, keys = std::move(keys)](const std::vector<bool>& stored) {
          for (size_t at = 0; at < keys.size(); ++at) {
            if (stored[at]) means_.on_stored(keys[at]);
          }
          notify_after([&] { *count = std::count(stored.begin(), stored.end(), true); });
        });
  });
  if (!await([&] { return count->has_value(); })) return false;
  warmed_ += **count;
  done_ += **count;
  const std::lock_guard lock(mutex_);
  return !file_outdated_;
}

bool Warmer::load(std::span<const std::string> ids, size_t rate) {
  std::vector<std::string> keys;
  for (const std::string& id : ids) {
    if (config_.id.accepts(id)) keys.push_back(config_.match.key_of(id));
  }
  while (pace(keys.size(), rate)) {
    const auto tally = std::make_shared<Tally>(*this, keys.size());
    const bool queued = means_.loader->ask_together(keys, tally, warm_.pin);
    if (queued && !await([&] { return tally->delivered == keys.size(); })) return false;
    const auto failed = [](const SharedRow& row) { return row->origin_failed; };
    if (queued && std::none_of(tally->rows.begin(), tally->rows.end(), failed)) {
      if (!running_) return true;
      warmed_ += std::count_if(tally->rows.begin(), tally->rows.end(), [](const SharedRow& row) {
        return row->outcome == Row::Outcome::value && !row->respelled;
      });
      return true;
    }
    next_batch_ = means_.home.now() + retry_after;
  }
  return false;
}

bool Warmer::pace(size_t keys, size_t rate) {
  if (!sleep_until(next_batch_)) return false;
  const Time now = means_.home.now();
  next_batch_ = now + Duration(1s) * static_cast<int64_t>(keys) / static_cast<int64_t>(rate);
  if (running_ && now >= next_report_) {
    log::info("Rule {}: warming, {} keys so far", log::quoted(config_.match.text()),
              warmed_ - warmed_before_);
    next_report_ = now + report_every;
  }
  return true;
}

bool Warmer::sleep_until(Time time, bool unless_requested) {
  const auto woken = std::make_shared<bool>(false);
  if (time != Time::max()) {
    means_.home.post_at(time, [this, woken] { notify_after([&] { *woken = true; }); });
  }
  return await([&] { return *woken || (unless_requested && requested_); });
}

}  // namespace seawall::proxy
