#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "wire/result.h"

/// Data files. Every error names the file and the system's cause.
namespace seawall::backend {

using Path = std::filesystem::path;

/// A file that is written at its end.
class File {
 public:
  /// Makes the file if it is missing.
  static Result<std::unique_ptr<File>> open(const Path& path);
  File(Path path, int descriptor, uint64_t size)
      : path_(std::move(path)), descriptor_(descriptor), size_(size) {}
  File(const File&) = delete;
  ~File();

  const Path& path() const { return path_; }
  uint64_t size() const { return size_; }

  /// All or nothing: after a failure the file is cut back to what it was.
  Status append(std::string_view bytes, bool then_sync = false);
  /// May run beside `append`.
  Status sync() const;
  /// Has the system start on what is written so far, so that `sync` has little left to do.
  void start_writing_back() const;
  Status truncate(uint64_t size);

 private:
  Path path_;
  int descriptor_;
  uint64_t size_;
  /// Part of a failed write may still be behind `size_`.
  bool ragged_ = false;
};

/// A temporary file that takes its real name only once it is whole, and is removed otherwise.
class Draft {
 public:
  static Result<std::unique_ptr<Draft>> create(const Path& folder);
  /// Removes the drafts of processes that have ended.
  static void remove_abandoned(const Path& folder);

  explicit Draft(std::unique_ptr<File> file) : file_(std::move(file)) {}
  Draft(const Draft&) = delete;
  ~Draft();

  const Path& path() const { return file_->path(); }
  Status append(std::string_view bytes);
  /// Replaces `target` in one step that survives a crash.
  Status publish(const Path& target);

 private:
  std::unique_ptr<File> file_;
};

/// A whole file, to read.
class MappedFile {
 public:
  static Result<std::unique_ptr<MappedFile>> open(const Path& path);
  explicit MappedFile(std::string_view bytes) : bytes_(bytes) {}
  MappedFile(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// False only if there is certainly no such file, so that one which cannot be read is not passed
/// by.
bool may_exist(const Path& path);
Status make_folder(const Path& folder);

}  // namespace seawall::backend
