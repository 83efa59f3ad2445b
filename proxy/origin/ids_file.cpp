#include "proxy/origin/ids_file.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "proxy/origin/line_reader.h"
#include "proxy/origin/text.h"
#include "wire/files.h"

namespace seawall::proxy {

Result<size_t> read_ids_file(const std::filesystem::path& path,
                             const std::function<bool(std::string_view id)>& take) {
  LineReader lines = TRY(LineReader::open(path));
  size_t count = 0;
  std::string unquoted;
  while (true) {
    const std::string_view line = TRY(lines.next());
    if (line.empty()) return count;
    std::string_view id = trim(line);
    // As a spreadsheet saves a column.
    if (id.size() >= 2 && id.starts_with('"') && id.ends_with('"')) {
      unquoted = trim(id.substr(1, id.size() - 2));
      boost::replace_all(unquoted, "\"\"", "\"");
      id = unquoted;
    }
    if (id.empty()) continue;
    ++count;
    if (!take(id)) return count;
  }
}

bool fits_ids_file(std::string_view id) {
  return !id.empty() && trim(id) == id && is_utf8(id) &&
         std::all_of(id.begin(), id.end(), [](unsigned char byte) { return byte >= ' '; });
}

Status write_ids_file(const std::filesystem::path& path, std::span<const std::string_view> ids) {
  std::string lines;
  for (const std::string_view id : ids) lines += in_quotes(id, '"') + '\n';
  return wire::replace_file(path, lines);
}

}  // namespace seawall::proxy
