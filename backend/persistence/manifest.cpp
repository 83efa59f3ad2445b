#include "backend/persistence/manifest.h"

#include <map>

#include "wire/files.h"
#include "wire/log.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

/// A line is pairs of words, as in: file appendonly.aof.1.incr.aof seq 1 type i
Status add_line(Manifest& manifest, std::string_view line) {
  const auto words = wire::split_words(line);
  if (!words || words->size() % 2 != 0) return Error("it is not pairs of a name and a value");
  if (words->empty()) return {};
  std::map<std::string, std::string> fields;
  for (size_t at = 0; at < words->size(); at += 2) fields[(*words)[at]] = (*words)[at + 1];
  const Manifest::Part part{fields["file"], wire::parse_integer(fields["seq"]).value_or(0)};
  if (part.name.empty() || part.name.find('/') != std::string::npos) {
    return Error("it does not name a file in the same folder");
  }
  if (part.sequence <= 0 || part.sequence > INT64_MAX / 2) return Error("it has no valid seq");
  const std::string& type = fields["type"];
  if (type == "b") {
    if (std::exchange(manifest.base, part)) return Error("it names a second base");
  } else if (type == "i") {
    if (!manifest.increments.empty() && manifest.increments.back().sequence >= part.sequence) {
      return Error("its seq is out of order");
    }
    manifest.increments.push_back(part);
  } else if (type != "h") {
    return Error("its type is not b, i or h");
  }
  return {};
}

std::string line_for(const Manifest::Part& part, char type) {
  const std::string quoted = log::quoted(part.name, SIZE_MAX);
  const bool plain =
      quoted.size() == part.name.size() + 2 && part.name.find_first_of("' ") == std::string::npos;
  return fmt::format("file {} seq {} type {}\n", plain ? part.name : quoted, part.sequence, type);
}

}  // namespace

Result<Manifest> Manifest::read(const Path& path) {
  Manifest manifest;
  size_t number = 0;
  for (const std::string& line : TRY(wire::read_lines(path))) {
    ++number;
    const Status status = line.starts_with('#') ? Status() : add_line(manifest, line);
    if (!status.ok()) return fail("{}:{}: {}", path.string(), number, status.message());
  }
  if (manifest.parts().empty()) return fail("{} lists no files", path.string());
  return manifest;
}

Status Manifest::write(const Path& path) const {
  std::string text = base ? line_for(*base, 'b') : "";
  for (const Part& part : increments) text += line_for(part, 'i');
  const auto draft = TRY(Draft::create(path.parent_path()));
  TRY(draft->append(text));
  return draft->publish(path);
}

std::vector<Manifest::Part> Manifest::parts() const {
  std::vector<Part> all = increments;
  if (base) all.insert(all.begin(), *base);
  return all;
}

}  // namespace seawall::backend
