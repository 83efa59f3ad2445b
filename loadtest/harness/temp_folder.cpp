#include "loadtest/harness/temp_folder.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "seawall-XXXXXX";
  if (!mkdtemp(name.data())) throw system_failure("cannot make a temporary folder");
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempFolder::write(std::string_view name, std::string_view content) const {
  std::filesystem::path file = path_ / name;
  if (!(std::ofstream(file, std::ios::binary) << content << std::flush)) {
    throw system_failure("cannot write " + file.string());
  }
  return file;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

}  // namespace seawall::loadtest
