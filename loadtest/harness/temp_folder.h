#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace seawall::loadtest {

/// A new private folder, removed with all that is in it.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Writes the file `name` and gives its path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// The whole file; empty if there is none.
std::string read_file(const std::filesystem::path& path);

}  // namespace seawall::loadtest
