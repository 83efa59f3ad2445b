#include "backend/scripting/script.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <boost/algorithm/hex.hpp>

#include "backend/scripting/interpreter.h"
#include "backend/scripting/lua.h"
#include "wire/text.h"

namespace seawall::backend {

bool ScriptFlags::add(std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return false;
  bits |= 1 << (found - names.begin());
  return true;
}

uint32_t ScriptFlags::applied_to(uint32_t command_flags) const {
  namespace flag = wire::flag;
  if (!declared) return command_flags;
  if (no_writes()) return command_flags & ~flag::may_replicate;
  return command_flags | flag::write | (allows_oom() ? 0 : uint32_t{flag::denyoom});
}

std::optional<std::vector<std::string>> shebang_words(std::string_view source, Author author) {
  const size_t end =
      source.substr(0, author == Author::client ? 64 << 10 : source.size()).find('\n');
  return end == std::string_view::npos ? std::nullopt : wire::split_words(source.substr(0, end));
}

Result<ScriptFlags> read_shebang(std::string_view source) {
  constexpr std::string_view option = "flags=";
  if (!source.starts_with("#!")) return ScriptFlags();
  if (source.find('\n') == std::string_view::npos) return Error("ERR Invalid script shebang");
  const auto words = shebang_words(source, Author::client);
  if (!words) return Error("ERR Invalid engine in script shebang");
  if (words->front() != "#!lua") {
    return fail("ERR Unexpected engine in script shebang: {}", words->front());
  }
  ScriptFlags flags{.declared = true};
  for (const std::string_view word : std::span(*words).subspan(1)) {
    if (!word.starts_with(option)) return fail("ERR Unknown lua shebang option: {}", word);
    for (const std::string_view name : wire::split(word.substr(option.size()), ",")) {
      if (!flags.add(name)) return fail("ERR Unexpected flag in script shebang: {}", name);
    }
  }
  return flags;
}

std::string_view without_shebang(std::string_view source) {
  return source.starts_with("#!") ? source.substr(source.find('\n')) : source;
}

std::string sha1_hex(std::string_view bytes) {
  // Looking the algorithm up takes longer than hashing a script.
  static const EVP_MD* const sha1 = EVP_MD_fetch(nullptr, "SHA1", nullptr);
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, sha1, nullptr);
  std::string hex(2 * digest.size(), '\0');
  boost::algorithm::hex_lower(digest, hex.begin());
  return hex;
}

// It may be made in a coroutine, which does not last.
Reference::Reference(lua_State* lua)
    : lua_(Interpreter::of(lua).state()), slot_(luaL_ref(lua, LUA_REGISTRYINDEX)) {}

Reference::~Reference() {
  if (lua_) luaL_unref(lua_, LUA_REGISTRYINDEX, slot_);
}

void Reference::push() const { lua_rawgeti(lua_, LUA_REGISTRYINDEX, slot_); }

}  // namespace seawall::backend
