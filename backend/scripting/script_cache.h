#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <list>

#include "backend/scripting/interpreter.h"
#include "wire/hash.h"

namespace seawall::backend {

/// The compiled scripts of EVAL, by SHA-1. Those of SCRIPT LOAD stay until SCRIPT FLUSH; those that
/// only EVAL brought make way for newer ones. Read within the gate; change alone.
class ScriptCache {
 public:
  static constexpr size_t max_loaded_bytes = size_t{128} << 20;
  static constexpr size_t max_evaluated_bytes = size_t{32} << 20;

  /// In any letter case; null if there is none. It lasts until the next `add` or `clear`.
  const Script* find(std::string_view sha) const;
  Result<const Script*> add(std::string_view source, bool to_stay);
  void clear();

  size_t size() const { return by_sha_.size(); }
  size_t bytes() const { return loaded_.bytes + evaluated_.bytes; }
  Interpreter& interpreter() { return interpreter_; }

 private:
  struct Cached {
    Script script;
    size_t bytes;
    bool stays;
  };
  /// The oldest first.
  struct Shelf {
    std::list<Cached> scripts;
    size_t bytes = 0;
  };
  using Place = std::list<Cached>::iterator;

  Result<Place> compile(std::string sha, std::string_view source);
  Status keep(Place place);

  Interpreter interpreter_{ScriptKind::eval};
  Shelf loaded_;
  Shelf evaluated_;
  boost::unordered_flat_map<std::string_view, Place, KeyHash> by_sha_;
};

}  // namespace seawall::backend
