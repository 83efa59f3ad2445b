#include "backend/scripting/script_cache.h"

namespace seawall::backend {

const Script* ScriptCache::find(std::string_view sha) const {
  constexpr size_t sha_size = 40;
  if (sha.size() != sha_size) return nullptr;
  auto found = by_sha_.find(sha);
  if (found == by_sha_.end()) found = by_sha_.find(wire::lower(sha));
  return found == by_sha_.end() ? nullptr : &found->second->script;
}

Result<const Script*> ScriptCache::add(std::string_view source, bool to_stay) {
  std::string sha = sha1_hex(source);
  const auto known = by_sha_.find(sha);
  const auto place = known != by_sha_.end() ? known->second : TRY(compile(std::move(sha), source));
  if (to_stay && !place->stays) TRY(keep(place));
  return &place->script;
}

Result<ScriptCache::Place> ScriptCache::compile(std::string sha, std::string_view source) {
  // About what the smallest script takes, compiled and indexed.
  constexpr size_t overhead = 512;
  const ScriptFlags flags = TRY(read_shebang(source));
  Result<Reference> body = interpreter_.compile(without_shebang(source), Author::client);
  if (!body.ok()) return fail("ERR Error compiling script (new function): {}", body.message());

  auto& [scripts, bytes] = evaluated_;
  bytes += source.size() + overhead;
  for (; bytes > max_evaluated_bytes && !scripts.empty(); scripts.pop_front()) {
    bytes -= scripts.front().bytes;
    by_sha_.erase(scripts.front().script.name);
  }
  const auto place = scripts.insert(
      scripts.end(), {{std::move(sha), flags, body.take()}, source.size() + overhead, false});
  by_sha_.emplace(place->script.name, place);
  return place;
}

Status ScriptCache::keep(Place place) {
  if (loaded_.bytes + place->bytes > max_loaded_bytes) {
    return fail("ERR loaded scripts take at most {} MB; make room with SCRIPT FLUSH",
                max_loaded_bytes >> 20);
  }
  place->stays = true;
  evaluated_.bytes -= place->bytes;
  loaded_.bytes += place->bytes;
  loaded_.scripts.splice(loaded_.scripts.end(), evaluated_.scripts, place);
  return {};
}

void ScriptCache::clear() {
  by_sha_ = {};
  loaded_ = {};
  evaluated_ = {};
  interpreter_.collect_garbage();
}

}  // namespace seawall::backend
