#include "proxy/origin/line_reader.h"

#include <algorithm>
#include <cstring>

#include "proxy/origin/text.h"

namespace seawall::proxy {
namespace {

constexpr size_t chunk_bytes = 64 << 10;
constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
constexpr std::string_view not_text = "this is not UTF-8 text; save the file as UTF-8";

}  // namespace

LineReader::LineReader(const std::filesystem::path& path)
    : name_(path.string()), file_(path, std::ios::binary) {}

Result<LineReader> LineReader::open(const std::filesystem::path& path) {
  LineReader reader(path);
  const int first_byte = reader.file_.peek();
  if (reader.file_.fail()) return fail("{}: {}", path.string(), std::strerror(errno));
  if (first_byte == 0xfe || first_byte == 0xff)
    reader.from_utf16_.reset(iconv_open("UTF-8", "UTF-16"));
  return reader;
}

Result<std::string_view> LineReader::next() {
  size_t size = 0;
  while (true) {
    const std::string_view rest = std::string_view(text_).substr(start_);
    const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
    size = std::find_if(rest.begin() + size, rest.end(), ends_line) - rest.begin();
    if (size > max_line_bytes) return error_at(number_ + 1, "the line is longer than 16 MB");
    // The byte after the ending is needed too, to tell CR from CRLF.
    if (size + 1 < rest.size() || file_.eof()) {
      std::string_view line =
          rest.substr(0, size + (rest.substr(size).starts_with("\r\n") ? 2 : 1));
      start_ += line.size();
      ++number_;
      if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
        return error_at(number_, not_text);
      }
      if (line.starts_with(utf8_mark)) line.remove_prefix(utf8_mark.size());
      return line;
    }
    TRY(refill());
  }
}

Status LineReader::refill() {
  text_.erase(0, std::exchange(start_, 0));
  std::string& bytes = from_utf16_ ? undecoded_ : text_;
  const size_t kept = bytes.size();
  bytes.resize(kept + chunk_bytes);
  file_.read(&bytes[kept], chunk_bytes);
  bytes.resize(kept + file_.gcount());
  if (file_.bad()) return fail("{}: {}", name_, std::strerror(errno));
  if (!from_utf16_) return {};

  char* in = undecoded_.data();
  size_t in_left = undecoded_.size();
  size_t out_left = 2 * in_left;
  text_.resize(text_.size() + out_left);
  char* out = &text_[text_.size() - out_left];
  iconv(from_utf16_.get(), &in, &in_left, &out, &out_left);
  text_.resize(text_.size() - out_left);
  undecoded_.erase(0, undecoded_.size() - in_left);
  // Only a character that the chunk has cut in two may be left over.
  if (in_left > (file_.eof() ? 0 : 3)) return fail("{}: {}", name_, not_text);
  return {};
}

Error LineReader::error_at(size_t line, std::string_view cause) const {
  return fail("{}:{}: {}", name_, line, cause);
}

}  // namespace seawall::proxy
