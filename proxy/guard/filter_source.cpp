#include "proxy/guard/filter_source.h"

#include <sys/stat.h>

#include <algorithm>

#include "proxy/origin/ids_file.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_interval = 100ms;
constexpr Duration first_retry = 250ms;
constexpr Duration last_retry = 5s;

}  // namespace

FilterSource::FilterSource(const RuleConfig& config, IdFilter& filter, Origin* origin,
                           Executor& worker)
    : config_(config),
      filter_(filter),
      origin_(origin),
      worker_(worker),
      trouble_(config.match.text(), "building the filter") {}

void FilterSource::rebuild() {
  worker_.post([this] {
    stamp_read_.reset();
    wanted_again_ = busy_;
    if (!busy_.exchange(true)) origin_ ? list_origin() : poll_file();
  });
}

void FilterSource::plan_listing(Time time) {
  if (std::exchange(wanted_again_, false) || time <= worker_.now()) {
    return worker_.post([this] { list_origin(); });
  }
  busy_ = false;
  worker_.post_at(time, [this, plan = ++plans_] {
    if (plan == plans_ && !busy_) rebuild();
  });
}

void FilterSource::list_origin() {
  if (stopping_) return;
  const Time began = worker_.now();
  const auto done = [this, began](Result<size_t> listed, IdType type) {
    const bool built = conclude(std::move(listed), type).ok();
    retry_after_ = built ? Duration() : std::clamp(2 * retry_after_, first_retry, last_retry);
    const Duration pause = filter_.is_outgrown() ? Millis() : config_.filter->rebuild;
    worker_.post([this, next = built ? began + pause : worker_.now() + retry_after_] {
      plan_listing(next);
    });
  };
  filter_.begin_rebuild(began);
  origin_->inspect(config_.rows, [this, done](Result<RowsInfo> info) {
    if (!info.ok()) return done(info.take_error(), IdType::inexact);
    origin_->list_ids(
        config_.rows,
        [this](std::span<const std::string> ids) {
          for (const std::string& id : ids) filter_.add_listed(id);
          return !stopping_;
        },
        [done, type = info->id_type](Result<size_t> listed) { done(std::move(listed), type); });
  });
}

/// A file that is being written would hide the ids that it still lacks. So it is read only once it
/// has stayed the same for a poll, and counts only if it stayed the same while it was read.
void FilterSource::poll_file() {
  if (stopping_) return;
  const FileStamp stamp = stamp_file();
  const bool at_rest = std::exchange(stamp_seen_, stamp).value_or(stamp) == stamp;
  if (at_rest && stamp != stamp_read_) {
    filter_.begin_rebuild(worker_.now());
    Result<size_t> listed = read_ids_file(config_.filter->file, [this](std::string_view id) {
      filter_.add_listed(id);
      return !stopping_;
    });
    if (stamp_file() != stamp) {
      filter_.abandon_rebuild();
    } else if (conclude(std::move(listed), IdType::bytes).ok()) {
      if (!filter_.is_outgrown()) stamp_read_ = stamp;
    } else {
      stamp_read_ = stamp;
      filter_.clear();
    }
  }
  worker_.post_at(worker_.now() + poll_interval, [this] { poll_file(); });
}

FilterSource::FileStamp FilterSource::stamp_file() const {
  struct stat status {};
  if (stat(config_.filter->file.c_str(), &status) != 0) return {};
  return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

Status FilterSource::conclude(Result<size_t> listed, IdType type) {
  if (stopping_) return Error("stopping");
  if (!listed.ok()) filter_.abandon_rebuild();
  Status status = listed.ok() ? filter_.commit_rebuild(type) : Status(listed.take_error());
  trouble_.note(status);
  if (status.ok() && *listed == 0 && !origin_) {
    log::warning("{} is empty, so every id is absent", config_.filter->file.string());
  }
  if (status.ok() && !std::exchange(announced_, true)) {
    log::info("Rule {}: the filter holds {} ids", log::quoted(config_.match.text()), *listed);
  }
  if (status.ok()) ++builds_;
  has_tried_ = true;
  return status;
}

}  // namespace seawall::proxy
