#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/config/duration.h"
#include "wire/result.h"

namespace seawall::proxy {

/// The file being read, and the mistakes found in it so far.
struct Source {
  std::filesystem::path file;
  std::multimap<size_t, std::string> mistakes_by_line;
  /// The full name of every key that its tables may have.
  std::set<std::string> allowed_keys;

  std::filesystem::path folder() const { return std::filesystem::absolute(file).parent_path(); }
  /// Fails with the first mistakes, in the order of the file.
  Status verdict() const;
};

/// One TOML table, read key by key. A getter gives nothing for a key that is missing or wrong, and
/// notes what is wrong in the Source, so that readers run straight through and users see all their
/// mistakes at once.
class Section {
 public:
  using Names = std::initializer_list<std::string_view>;

  Section(Source& source, const toml::table& table, std::string name)
      : source_(&source), table_(&table), name_(std::move(name)) {}

  /// Refuses every key but the `known` ones.
  void allow(Names known) const;
  void require(std::string_view key) const;
  /// Notes a mistake at `key`, or at the table itself if it has no such key.
  void refuse(std::string_view key, std::string_view cause) const;
  size_t mistakes() const { return source_->mistakes_by_line.size(); }

  bool has(std::string_view key) const { return table_->contains(key); }
  bool has_table(std::string_view key) const { return (*table_)[key].is_table(); }
  const Source& source() const { return *source_; }
  std::vector<std::string> keys() const;
  /// "FILE:LINE" of `key`, or of the table.
  std::string place(std::string_view key = {}) const;

  /// With each `${NAME}` replaced from the environment.
  std::optional<std::string> text(std::string_view key) const;
  /// As `text`, but never empty.
  std::optional<std::string> filled_text(std::string_view key) const;
  /// One string, or an array of at least one, each as `text` gives it.
  std::vector<std::string> texts(std::string_view key) const;
  std::optional<std::string> choice(std::string_view key, Names known) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<int64_t> integer(std::string_view key, int64_t least, int64_t most) const;
  std::optional<double> number(std::string_view key, double least, double most) const;
  std::optional<Millis> duration(std::string_view key, Millis least = Millis(1)) const;
  /// A file that can be read, with a relative path starting at the configuration's folder.
  std::optional<std::filesystem::path> file(std::string_view key) const;
  /// A string, number or boolean, or an array of them, as redis.conf would have it.
  std::optional<std::string> directive(std::string_view key) const;
  std::optional<Section> section(std::string_view key) const;
  std::vector<Section> sections(std::string_view key) const;

  /// The value of `result`, whose error is a mistake at `key`.
  template <class T>
  std::optional<T> accept(std::string_view key, Result<T> result) const {
    if (result.ok()) return result.take();
    refuse(key, result.message());
    return std::nullopt;
  }

 private:
  size_t line(std::string_view key) const;
  std::string full_name(std::string_view key) const;
  /// The node at `key` if it `fits`; otherwise notes that it should be `wanted`.
  const toml::node* find(std::string_view key, bool fits, std::string_view wanted) const;

  Source* source_;
  const toml::table* table_;
  std::string name_;
};

}  // namespace seawall::proxy
