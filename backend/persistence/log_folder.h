#pragma once

#include "backend/config/config.h"
#include "backend/persistence/manifest.h"

namespace seawall::backend {

/// The folder of an append-only log. At every instant, the files that its manifest lists load to a
/// state that the data really had.
class LogFolder {
 public:
  explicit LogFolder(const Config& config);

  const Path& path() const { return path_; }
  const Manifest& manifest() const { return manifest_; }
  /// The bytes in the listed files.
  uint64_t size() const;

  /// Reads the manifest, if there is one.
  Status open();
  /// Makes the single file of Redis 6 and older the base of a folder that has no manifest.
  Status adopt(const Path& single_file);
  Path single_file() const { return path_.parent_path() / name_; }

  /// The increment to go on with after loading.
  Result<std::unique_ptr<File>> resume();
  /// A new increment. Unless it `continues` the listed files, it is listed only with the next base.
  Result<std::unique_ptr<File>> add_increment(bool continues);
  /// Replaces the listed files by `base`. If the log `goes_on`, the newest increment follows it.
  Status install(Draft& base, bool goes_on);

 private:
  Path manifest_path() const { return path_ / (name_ + ".manifest"); }
  Status commit(Manifest manifest);
  void remove(const Manifest::Part& part) const;

  Path path_;
  std::string name_;
  Manifest manifest_;
  std::optional<Manifest::Part> newest_;
};

}  // namespace seawall::backend
