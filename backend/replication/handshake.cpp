#include "backend/replication/handshake.h"

#include <cstring>

#include "wire/log.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

using Kind = Handshake::Step::Kind;

constexpr size_t max_line = 4096;

Error unexpected(std::string_view line) { return fail("it answers {}", log::quoted(line, 256)); }

}  // namespace

std::vector<Handshake::Words> Handshake::introduction() const {
  std::vector<Words> requests{
      {"REPLCONF", "listening-port", std::to_string(offer_.announced_port)},
      {"REPLCONF", "capa", "eof", "capa", "psync2"},
      // Valkey sends the deadlines of hash fields only to a replica that claims this version.
      {"REPLCONF", "version", "9.0.0"}};
  if (!offer_.announced_ip.empty()) {
    requests.push_back({"REPLCONF", "ip-address", offer_.announced_ip});
  }
  return requests;
}

Handshake::Words Handshake::request() const {
  const std::optional<Position>& at = offer_.position;
  Words words{"PSYNC", at ? at->id : "?", at ? std::to_string(at->offset + 1) : "-1"};
  if (offer_.failover) words.emplace_back("FAILOVER");
  return words;
}

Result<Handshake::Step> Handshake::take(std::string_view input) {
  if (stage_ == Stage::receiving) return take_snapshot(input);
  // A sign of life, while the primary prepares.
  if (input.starts_with('\n')) return Step{1};
  const size_t end = input.find("\r\n");
  if (std::min(end, input.size()) > max_line) return unexpected(input);
  if (end == std::string_view::npos) return Step{};
  return Step{end + 2, TRY(take_line(input.substr(0, end)))};
}

Result<Kind> Handshake::take_line(std::string_view line) {
  if (stage_ == Stage::asking) return take_answer(line);
  if (stage_ == Stage::introducing) {
    // A primary need not know every option; if it objects to us, it says so again to PSYNC.
    if (!line.starts_with('+') && !line.starts_with('-')) return unexpected(line);
    if (++replies_ < introduction().size()) return Kind::nothing;
    stage_ = Stage::asking;
    return Kind::ask;
  }
  if (line.starts_with("$EOF:") && line.size() == 5 + history_id_size) {
    end_mark_ = line.substr(5);
  } else {
    const auto size = line.starts_with('$') ? wire::parse_integer(line.substr(1)) : std::nullopt;
    if (!size || *size <= 0) return unexpected(line);
    missing_ = *size;
  }
  stage_ = Stage::receiving;
  return Kind::nothing;
}

Result<Kind> Handshake::take_answer(std::string_view line) {
  const std::vector<std::string_view> words = wire::split(line, " ");
  if (words.empty() || (words.size() > 1 && !is_history_id(words[1]))) return unexpected(line);
  if (words[0] == "+CONTINUE" && offer_.position) {
    position_ = *offer_.position;
    if (words.size() > 1) position_.id = words[1];
    return Kind::resumed;
  }
  const int64_t offset = words.size() == 3 ? wire::parse_integer(words[2]).value_or(-1) : -1;
  if (words[0] != "+FULLRESYNC" || offset < 0) return unexpected(line);
  position_ = {std::string(words[1]), static_cast<uint64_t>(offset)};
  stage_ = Stage::awaiting_snapshot;
  return Kind::snapshot_announced;
}

Handshake::Step Handshake::take_snapshot(std::string_view input) {
  if (end_mark_.empty()) {
    input = input.substr(0, missing_);
    missing_ -= input.size();
    return {input.size(), missing_ == 0 ? Kind::snapshot_ended : Kind::snapshot_bytes, input};
  }
  if (const void* mark = memmem(input.data(), input.size(), end_mark_.data(), end_mark_.size())) {
    const size_t size = static_cast<const char*>(mark) - input.data();
    return {size + end_mark_.size(), Kind::snapshot_ended, input.substr(0, size)};
  }
  // The last bytes may be the start of the mark.
  const size_t size = input.size() - std::min(input.size(), end_mark_.size() - 1);
  return {size, Kind::snapshot_bytes, input.substr(0, size)};
}

}  // namespace seawall::backend
