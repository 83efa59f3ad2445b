#include "backend/persistence/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "wire/random.h"

namespace seawall::backend {
namespace {

constexpr std::string_view draft_suffix = ".seawall-draft";

Error cannot(std::string_view verb, const Path& path) {
  return fail("cannot {} {}: {}", verb, path.string(), std::strerror(errno));
}

Status sync_folder(const Path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems cannot sync a folder at all.
  const bool synced = descriptor >= 0 && (::fsync(descriptor) == 0 || errno == EINVAL);
  Status status = synced ? Status() : cannot("sync", folder);
  ::close(descriptor);
  return status;
}

}  // namespace

Result<std::unique_ptr<File>> File::open(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (descriptor < 0) return cannot("write", path);
  auto file = std::make_unique<File>(path, descriptor, ::lseek(descriptor, 0, SEEK_END));
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail("another server is writing {}", path.string());
  }
  return file;
}

File::~File() { ::close(descriptor_); }

Status File::append(std::string_view bytes, bool then_sync) {
  if (ragged_) TRY(truncate(size_));
  Status status;
  for (std::string_view rest = bytes; !rest.empty() && status.ok();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written >= 0) rest.remove_prefix(written);
    if (written < 0 && errno != EINTR) status = cannot("write", path_);
  }
  if (status.ok() && then_sync) status = sync();
  if (status.ok()) size_ += bytes.size();
  if (!status.ok()) ragged_ = !truncate(size_).ok();
  return status;
}

Status File::sync() const {
  return ::fdatasync(descriptor_) == 0 ? Status() : cannot("sync", path_);
}

void File::start_writing_back() const {
  ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

Status File::truncate(uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) return cannot("truncate", path_);
  size_ = size;
  ragged_ = false;
  return {};
}

Result<std::unique_ptr<Draft>> Draft::create(const Path& folder) {
  const std::string name = fmt::format("temp-{}{}", random_hex(16), draft_suffix);
  return std::make_unique<Draft>(TRY(File::open(folder / name)));
}

// A draft that is still being written is locked, so it cannot be opened here.
void Draft::remove_abandoned(const Path& folder) {
  std::error_code ignored;
  for (const auto& item : std::filesystem::directory_iterator(folder, ignored)) {
    if (item.path().extension() == draft_suffix && File::open(item.path()).ok()) {
      std::filesystem::remove(item.path(), ignored);
    }
  }
}

Draft::~Draft() { ::unlink(path().c_str()); }

Status Draft::append(std::string_view bytes) {
  constexpr uint64_t stride = 8 << 20;
  const uint64_t before = file_->size();
  TRY(file_->append(bytes));
  if (before / stride != file_->size() / stride) file_->start_writing_back();
  return {};
}

Status Draft::publish(const Path& target) {
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0) ::chmod(path().c_str(), old.st_mode);
  TRY(file_->sync());
  if (::rename(path().c_str(), target.c_str()) != 0) return cannot("replace", target);
  return sync_folder(target.parent_path());
}

Result<std::unique_ptr<MappedFile>> MappedFile::open(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return cannot("read", path);
  struct stat facts {};
  ::fstat(descriptor, &facts);
  const File closer(path, descriptor, 0);
  if (!S_ISREG(facts.st_mode)) return fail("{} is not a file", path.string());
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) return std::make_unique<MappedFile>(std::string_view());
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) return cannot("read", path);
  ::madvise(start, size, MADV_SEQUENTIAL);
  return std::make_unique<MappedFile>(std::string_view(static_cast<const char*>(start), size));
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool may_exist(const Path& path) { return ::access(path.c_str(), F_OK) == 0 || errno != ENOENT; }

Status make_folder(const Path& folder) {
  if (::mkdir(folder.c_str(), 0755) == 0) return sync_folder(folder.parent_path());
  return errno == EEXIST ? Status() : cannot("make the folder", folder);
}

}  // namespace seawall::backend
