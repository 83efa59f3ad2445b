#include "backend/persistence/log_folder.h"

namespace seawall::backend {

namespace fs = std::filesystem;

LogFolder::LogFolder(const Config& config)
    : path_(Path(config.dir) / config.appenddirname), name_(config.appendfilename) {}

uint64_t LogFolder::size() const {
  uint64_t bytes = 0;
  for (const Manifest::Part& part : manifest_.parts()) {
    std::error_code error;
    const uint64_t size = fs::file_size(path_ / part.name, error);
    if (!error) bytes += size;
  }
  return bytes;
}

Status LogFolder::open() {
  TRY(make_folder(path_));
  Draft::remove_abandoned(path_);
  if (may_exist(manifest_path())) manifest_ = TRY(Manifest::read(manifest_path()));
  return {};
}

Status LogFolder::adopt(const Path& single_file) {
  // The manifest comes first, so a crash in between leaves the file where the next start looks.
  TRY(commit({.base = Manifest::Part{name_, 1}}));
  std::error_code error;
  fs::rename(single_file, path_ / name_, error);
  if (!error) return {};
  return fail("cannot move {} into {}: {}", single_file.string(), path_.string(), error.message());
}

Result<std::unique_ptr<File>> LogFolder::resume() {
  if (manifest_.increments.empty()) return add_increment(true);
  return File::open(path_ / manifest_.increments.back().name);
}

Result<std::unique_ptr<File>> LogFolder::add_increment(bool continues) {
  const auto& listed = manifest_.increments;
  const int64_t sequence = listed.empty() ? 1 : listed.back().sequence + 1;
  const Manifest::Part part{fmt::format("{}.{}.incr.aof", name_, sequence), sequence};
  // What an unfinished rewrite left.
  remove(part);
  auto file = TRY(File::open(path_ / part.name));
  if (continues) {
    Manifest longer = manifest_;
    longer.increments.push_back(part);
    TRY(commit(std::move(longer)));
  }
  newest_ = part;
  return file;
}

Status LogFolder::install(Draft& base, bool goes_on) {
  if (!goes_on) newest_.reset();
  const int64_t sequence = manifest_.base ? manifest_.base->sequence + 1 : 1;
  Manifest fresh{Manifest::Part{fmt::format("{}.{}.base.rdb", name_, sequence), sequence}};
  if (newest_) fresh.increments.push_back(*newest_);
  TRY(base.publish(path_ / fresh.base->name));
  const std::vector<Manifest::Part> old = manifest_.parts();
  TRY(commit(std::move(fresh)));
  for (const Manifest::Part& part : old) {
    if (part.name != manifest_.base->name && !(newest_ && part.name == newest_->name)) remove(part);
  }
  return {};
}

Status LogFolder::commit(Manifest manifest) {
  TRY(manifest.write(manifest_path()));
  manifest_ = std::move(manifest);
  return {};
}

void LogFolder::remove(const Manifest::Part& part) const {
  std::error_code ignored;
  fs::remove(path_ / part.name, ignored);
}

}  // namespace seawall::backend
