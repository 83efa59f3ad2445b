#include "wire/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

namespace seawall::wire {

Result<std::vector<std::string>> read_lines(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (lines.empty() && line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(std::move(line));
  }
  if (!file.eof()) return fail("cannot read {}: {}", path, std::strerror(errno));
  return lines;
}

Status replace_file(const std::string& path, std::string_view content) {
  std::error_code ignored;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, ignored);
  std::string draft = target.string() + ".XXXXXX";
  const int file = ::mkstemp(draft.data());
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0) ::fchmod(file, old.st_mode);
  const bool written = file >= 0 &&
                       ::write(file, content.data(), content.size()) == std::ssize(content) &&
                       ::fsync(file) == 0 && ::rename(draft.c_str(), target.c_str()) == 0;
  const int cause = errno;
  ::close(file);
  if (!written) {
    ::unlink(draft.c_str());
    return fail("cannot write {}: {}", path, std::strerror(cause));
  }
  const int folder = ::open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  ::fsync(folder);
  ::close(folder);
  return {};
}

}  // namespace seawall::wire
