#include "backend/engine/session.h"

namespace seawall::backend {

void Transaction::add(const wire::Request& request, uint32_t request_flags) {
  for (const std::string_view word : request.args) {
    bytes_.append(word);
    sizes_.push_back(word.size());
  }
  commands_.push_back({request.command, request.args.size(), request.key_hash});
  flags |= request_flags;
  locks.add(request);
  // A slow command without keys may go through the stripes, and must not meet those held for it.
  const wire::Command& command = *request.command;
  locks.alone |= !command.has_keys() && !command.is(wire::flag::fast);
}

std::span<const wire::Request> Transaction::requests() {
  words_.clear();
  requests_.clear();
  const char* at = bytes_.data();
  for (const size_t size : sizes_) words_.emplace_back(std::exchange(at, at + size), size);
  wire::Args rest = words_;
  for (const auto& [command, words, key_hash] : commands_) {
    requests_.push_back({.command = command, .args = rest.first(words), .key_hash = key_hash});
    rest = rest.subspan(words);
  }
  return requests_;
}

void Transaction::clear() {
  constexpr size_t kept_bytes = 4096;
  if (bytes() > kept_bytes) *this = Transaction();
  bytes_.clear();
  sizes_.clear();
  commands_.clear();
  locks = {};
  flags = 0;
  failed = false;
}

}  // namespace seawall::backend
