#include "proxy/guard/warmer.h"

#include "proxy/guard/jitter.h"
#include "proxy/origin/ids_file.h"
#include "proxy/origin/warm_file.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration retry_after = 1s;
constexpr Duration report_every = 2s;
constexpr size_t max_deletes = 1'000'000;
constexpr size_t max_id_bytes = size_t{512} << 20;
constexpr size_t max_batch_bytes = size_t{4} << 20;

}  // namespace

template <class Condition>
bool Warmer::await(Condition condition) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return stopping_ || condition(); });
  return !stopping_;
}

template <class Action>
void Warmer::notify_after(Action action) {
  const std::lock_guard lock(mutex_);
  action();
  changed_.notify_all();
}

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

Warmer::Warmer(const RuleConfig& config, Means means,
               std::function<void(std::string_view)> on_stored)
    : config_(config),
      means_(means),
      on_stored_(std::move(on_stored)),
      trouble_(config.match.text(), "warming"),
      batch_keys_(std::min(batch_size, config.warm->rate)) {}

void Warmer::start(std::function<void()> on_end) {
  thread_ = std::thread([this, on_end = std::move(on_end)] {
    next_report_ = means_.home.now() + report_every;
    const WarmConfig& warm = *config_.warm;
    const Status status = !warm.file.empty()       ? warm_values()
                          : !warm.ids_file.empty() ? warm_listed_ids()
                                                   : warm_queried_ids();
    const std::string match = log::quoted(config_.match.text());
    if (!status.ok()) log::error("Rule {}: warming ended early: {}", match, status.message());
    log::info("Rule {}: warmed {} keys", match, warmed_);
    notify_after([this] {
      ended_ = true;
      deleted_ = {};
    });
    on_end();
  });
}

void Warmer::stop() {
  notify_after([this] { stopping_ = true; });
  if (thread_.joinable()) thread_.join();
}

/// Loads need none of this: they read the origin afresh, and the loader sees what overtakes them.
void Warmer::on_delete(std::string_view key) {
  if (ended_ || config_.warm->file.empty()) return;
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
  const std::filesystem::path& file = config_.warm->file;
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
    if (items.size() < batch_keys_ && bytes < max_batch_bytes) return true;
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

Status Warmer::warm_listed_ids() {
  std::vector<std::string> ids;
  Result<size_t> read = read_ids_file(config_.warm->ids_file, [&](std::string_view id) {
    ids.emplace_back(id);
    return ids.size() < batch_keys_ || load(std::exchange(ids, {}));
  });
  if (!ids.empty()) load(ids);
  TRY(std::move(read));
  return {};
}

/// The ids are fetched first and whole, since a paced stream would hold a connection for minutes.
Status Warmer::warm_queried_ids() {
  struct Listing {
    std::vector<std::string> ids;
    size_t bytes = 0;
    std::optional<Result<size_t>> outcome;
  };
  std::shared_ptr<Listing> listing;
  do {
    listing = std::make_shared<Listing>();
    means_.origin->query_ids(
        config_.warm->ids_query,
        [listing](std::span<const std::string> ids) {
          for (const std::string& id : ids) listing->bytes += sizeof(std::string) + id.size();
          listing->ids.insert(listing->ids.end(), ids.begin(), ids.end());
          return listing->bytes < max_id_bytes;
        },
        [this, listing](Result<size_t> outcome) {
          notify_after([&] { listing->outcome.emplace(std::move(outcome)); });
        });
    if (!await([&] { return listing->outcome.has_value(); })) return {};
    trouble_.note(*listing->outcome);
  } while (!listing->outcome->ok() && sleep_until(means_.home.now() + retry_after));

  for (std::span<const std::string> rest = listing->ids; !rest.empty();) {
    const size_t count = std::min(batch_keys_, rest.size());
    if (!load(rest.first(count))) return {};
    rest = rest.subspan(count);
  }
  if (listing->bytes >= max_id_bytes) return fail("warm.ids gives over {} MB", max_id_bytes >> 20);
  return {};
}

bool Warmer::store(std::vector<Item> items) {
  if (!pace(items.size())) return false;
  const auto count = std::make_shared<std::optional<size_t>>();
  means_.home.post([this, count, items = std::move(items)]() mutable {
    std::vector<std::string> keys;
    keys.reserve(items.size());
    for (const Item& item : items) keys.push_back(item.key);
    means_.cache.store(
        config_.db, std::move(items),
        [this, count, keys = std::move(keys)](const std::vector<bool>& stored) {
          for (size_t at = 0; at < keys.size(); ++at) {
            if (stored[at]) on_stored_(keys[at]);
          }
          notify_after([&] { *count = std::count(stored.begin(), stored.end(), true); });
        });
  });
  if (!await([&] { return count->has_value(); })) return false;
  warmed_ += **count;
  const std::lock_guard lock(mutex_);
  return !file_outdated_;
}

bool Warmer::load(std::span<const std::string> ids) {
  std::vector<std::string> keys;
  for (const std::string& id : ids) {
    if (config_.id.accepts(id)) keys.push_back(config_.match.key_of(id));
  }
  while (pace(keys.size())) {
    const auto tally = std::make_shared<Tally>(*this, keys.size());
    const bool queued = means_.loader->ask_together(keys, tally);
    if (queued && !await([&] { return tally->delivered == keys.size(); })) return false;
    const auto failed = [](const SharedRow& row) { return row->origin_failed; };
    if (queued && std::none_of(tally->rows.begin(), tally->rows.end(), failed)) {
      warmed_ += std::count_if(tally->rows.begin(), tally->rows.end(), [](const SharedRow& row) {
        return row->outcome == Row::Outcome::value && !row->respelled;
      });
      return true;
    }
    next_batch_ = means_.home.now() + retry_after;
  }
  return false;
}

bool Warmer::pace(size_t keys) {
  if (!sleep_until(next_batch_)) return false;
  const Time now = means_.home.now();
  next_batch_ =
      now + Duration(1s) * static_cast<int64_t>(keys) / static_cast<int64_t>(config_.warm->rate);
  if (now >= next_report_) {
    log::info("Rule {}: warming, {} keys so far", log::quoted(config_.match.text()), warmed_);
    next_report_ = now + report_every;
  }
  return true;
}

bool Warmer::sleep_until(Time time) {
  const auto woken = std::make_shared<bool>(false);
  means_.home.post_at(time, [this, woken] { notify_after([&] { *woken = true; }); });
  return await([&] { return *woken; });
}

}  // namespace seawall::proxy
