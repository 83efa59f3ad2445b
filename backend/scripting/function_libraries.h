#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "backend/scripting/interpreter.h"
#include "wire/hash.h"
#include "wire/relaxed.h"

namespace seawall::backend {

/// Of a library or a function.
bool is_valid_name(std::string_view name);
inline constexpr std::string_view invalid_name_error =
    "Library names can only contain letters, numbers, or underscores(_) and must be at least one "
    "character long";

struct Library {
  std::string name;
  std::string code;
  std::vector<Script> functions;

  size_t bytes() const;
};

/// What FUNCTION LOAD has loaded. A change applies whole or not at all. Read within the gate, and
/// change alone; the counts are for any thread at any time.
class FunctionLibraries {
 public:
  static constexpr size_t max_bytes = size_t{128} << 20;

  /// What becomes of the libraries that are there: one of the same name is an error, or is
  /// replaced, or all are dropped.
  enum class Merge : uint8_t { append, replace, flush };
  using ByName = std::map<std::string, Library, std::less<>>;

  /// Returns the library's name.
  Result<std::string> load(std::string_view code, Merge merge, Author author);
  Status remove(std::string_view name);
  void clear();
  /// In the format of Redis's FUNCTION DUMP.
  std::string dump() const;
  Status restore(std::string_view payload, Merge merge, Author author);

  /// In any letter case; null if there is none.
  const Script* find(std::string_view function) const;
  const ByName& all() const { return libraries_; }
  size_t library_count() const { return library_count_; }
  size_t function_count() const { return function_count_; }
  size_t bytes() const { return bytes_; }
  Interpreter& interpreter() { return interpreter_; }

 private:
  struct Indexed {
    const Script* function;
    const Library* library;
  };

  Result<Library> compile(std::string name, std::string_view code, Author author);
  Status check(const ByName& incoming, Merge merge) const;
  Status install(ByName incoming, Merge merge);
  void erase(ByName::iterator library);
  void publish_counts();

  Interpreter interpreter_{ScriptKind::function};
  ByName libraries_;
  /// By lower-case name.
  boost::unordered_flat_map<std::string, Indexed, KeyHash, std::equal_to<>> functions_;
  size_t bytes_ = 0;
  Relaxed<size_t> library_count_;
  Relaxed<size_t> function_count_;
};

}  // namespace seawall::backend
