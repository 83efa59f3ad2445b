#include "backend/scripting/function_libraries.h"

#include <set>

#include "backend/persistence/rdb_file.h"
#include "backend/persistence/value_codec.h"
#include "wire/headroom.h"

namespace seawall::backend {
namespace {

constexpr auto library_opcode = static_cast<uint8_t>(rdb::Opcode::function);

/// The name in a library's shebang.
Result<std::string> read_name(std::string_view code, Author author) {
  constexpr std::string_view option = "name=";
  if (!code.starts_with("#!")) return Error("ERR Missing library metadata");
  const auto words = shebang_words(code, author);
  if (!words) return Error("ERR Invalid library metadata");
  std::optional<std::string> name;
  for (const std::string_view word : std::span(*words).subspan(1)) {
    if (!wire::is_word(word.substr(0, option.size()), option)) {
      return fail("ERR Invalid metadata value given: {}", word);
    }
    if (name) return Error("ERR Invalid metadata value, name argument was given multiple times");
    name = word.substr(option.size());
  }
  if (!name) return Error("ERR Library name was not given");
  if (!is_valid_name(*name)) return fail("ERR {}", invalid_name_error);
  const std::string engine = words->front().substr(2);
  if (!wire::is_word(engine, "lua")) return fail("ERR Engine '{}' not found", engine);
  return *name;
}

}  // namespace

bool is_valid_name(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), [](unsigned char letter) {
    return std::isalnum(letter) || letter == '_';
  });
}

size_t Library::bytes() const {
  size_t total = sizeof(Library) + code.size();
  for (const Script& function : functions) {
    total += sizeof(Script) + 2 * function.name.size() + function.description.value_or("").size();
  }
  return total;
}

Result<std::string> FunctionLibraries::load(std::string_view code, Merge merge, Author author) {
  const std::string name = TRY(read_name(code, author));
  if (merge == Merge::append && libraries_.contains(name)) {
    return fail("ERR Library '{}' already exists", name);
  }
  ByName incoming;
  incoming.emplace(name, TRY(compile(name, code, author)));
  TRY(install(std::move(incoming), merge));
  return name;
}

Result<Library> FunctionLibraries::compile(std::string name, std::string_view code, Author author) {
  const Result<Reference> body = interpreter_.compile(without_shebang(code), author);
  if (!body.ok()) return fail("ERR Error compiling function: {}", body.message());
  auto functions = interpreter_.register_functions(*body, author);
  if (!functions.ok()) return fail("ERR Error registering functions: {}", functions.message());
  if (functions->empty()) return Error("ERR No functions registered");
  return Library{std::move(name), std::string(code), functions.take()};
}

Status FunctionLibraries::check(const ByName& incoming, Merge merge) const {
  size_t total = merge == Merge::flush ? 0 : bytes_;
  for (const auto& [name, library] : incoming) {
    total += library.bytes();
    const auto old = libraries_.find(name);
    if (old == libraries_.end() || merge == Merge::flush) continue;
    if (merge == Merge::append) return fail("ERR Library {} already exists", name);
    total -= old->second.bytes();
  }
  if (total > max_bytes) return fail("ERR libraries take at most {} MB", max_bytes >> 20);
  std::set<std::string> seen;
  for (const auto& [name, library] : incoming) {
    for (const Script& function : library.functions) {
      const auto old = functions_.find(wire::lower(function.name));
      const bool taken = merge != Merge::flush && old != functions_.end() &&
                         !incoming.contains(old->second.library->name);
      if (taken || !seen.insert(wire::lower(function.name)).second) {
        return fail("ERR Function {} already exists", function.name);
      }
    }
  }
  return {};
}

Status FunctionLibraries::install(ByName incoming, Merge merge) {
  TRY(check(incoming, merge));
  if (merge == Merge::flush) clear();
  for (const auto& [name, library] : incoming) {
    if (const auto old = libraries_.find(name); old != libraries_.end()) erase(old);
  }
  for (const auto& [name, library] : incoming) {
    bytes_ += library.bytes();
    for (const Script& function : library.functions) {
      functions_.emplace(wire::lower(function.name), Indexed{&function, &library});
    }
  }
  libraries_.merge(incoming);
  publish_counts();
  return {};
}

void FunctionLibraries::erase(ByName::iterator library) {
  for (const Script& function : library->second.functions) {
    functions_.erase(wire::lower(function.name));
  }
  bytes_ -= library->second.bytes();
  libraries_.erase(library);
  publish_counts();
}

void FunctionLibraries::publish_counts() {
  library_count_ = libraries_.size();
  function_count_ = functions_.size();
}

Status FunctionLibraries::remove(std::string_view name) {
  const auto library = libraries_.find(name);
  if (library == libraries_.end()) return Error("ERR Library not found");
  erase(library);
  return {};
}

void FunctionLibraries::clear() {
  while (!libraries_.empty()) erase(libraries_.begin());
  interpreter_.collect_garbage();
}

const Script* FunctionLibraries::find(std::string_view function) const {
  auto found = functions_.find(function);
  if (found == functions_.end()) found = functions_.find(wire::lower(function));
  return found == functions_.end() ? nullptr : found->second.function;
}

std::string FunctionLibraries::dump() const {
  std::string payload;
  rdb::Writer out(payload);
  for (const auto& [name, library] : libraries_) {
    out.byte(library_opcode);
    out.string(library.code);
  }
  rdb::add_footer(payload);
  return payload;
}

Status FunctionLibraries::restore(std::string_view payload, Merge merge, Author author) {
  if (!rdb::is_intact(payload)) return Error("ERR DUMP payload version or checksum are wrong");
  size_t unpacked = 0;
  const rdb::Allowance allowance = [&](size_t bytes) {
    // The code is unpacked, compiled and kept.
    const bool fits =
        (unpacked += bytes) <= max_bytes && wire::has_headroom(3 * bytes, wire::Claim::buffer);
    return fits ? Status() : Error("it is too large");
  };
  rdb::Reader in(rdb::without_footer(payload), author == Author::client ? &allowance : nullptr);
  ByName incoming;
  std::string scratch;
  while (in.remaining() > 0) {
    if (TRY(in.byte()) != library_opcode) return Error("ERR given type is not a function");
    const Result<std::string_view> code = in.string(scratch);
    if (!code.ok())
      return fail("ERR failed loading the given functions payload: {}", code.message());
    const std::string name = TRY(read_name(*code, author));
    if (incoming.contains(name)) return fail("ERR Library '{}' already exists", name);
    incoming.emplace(name, TRY(compile(name, *code, author)));
  }
  return install(std::move(incoming), merge);
}

}  // namespace seawall::backend
