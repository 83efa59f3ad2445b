#include "tests/fuzz/target.h"

#include <sys/mman.h>

#include <fstream>

#include "wire/log.h"

namespace seawall::fuzz {

void require(bool kept, std::string_view promise) {
  if (kept) return;
  fmt::print(stderr, "Broken promise: {}\n", promise);
  std::abort();
}

uint8_t take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  return std::exchange(input, input.substr(1)).front();
}

std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find(divider));
  input.remove_prefix(std::min(part.size() + divider.size(), input.size()));
  return part;
}

std::string as_file(std::string_view content) {
  static const std::string path = fmt::format("/proc/self/fd/{}", ::memfd_create("input", 0));
  std::ofstream(path) << content;
  return path;
}

}  // namespace seawall::fuzz

/// libFuzzer leaves options with two dashes alone. `--seeds FOLDER` writes the seeds there.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  seawall::log::set_level(seawall::log::Level::off);
  if (*count < 3 || std::string_view((*words)[1]) != "--seeds") return 0;
  size_t number = 0;
  for (const std::string& seed : seawall::fuzz::seeds()) {
    std::ofstream(fmt::format("{}/seed-{}", (*words)[2], ++number)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  seawall::fuzz::run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
