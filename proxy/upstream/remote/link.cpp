#include "proxy/upstream/remote/link.h"

#include "proxy/upstream/remote/pipeline.h"
#include "wire/numbers.h"

namespace seawall::proxy::remote {
namespace {

using namespace std::chrono_literals;

constexpr Millis between_attempts = 40ms;
/// For a node whose calls can be made elsewhere.
constexpr Millis short_patience = 250ms;
constexpr Millis suspicious_silence = 100ms;

enum Question : uint64_t { preparation, identity, readiness };

bool forbids_calls(std::string_view reply) {
  return reply.starts_with("-LOADING") || reply.starts_with("-MASTERDOWN") ||
         reply.starts_with("-NOAUTH") || reply.starts_with("-DENIED") ||
         reply.starts_with("-ERR max");
}

}  // namespace

Link::Link(Lane& lane, NodePtr node, Use use, Protocol protocol, uint32_t db)
    : use_(use), protocol_(protocol), db_(db), lane_(lane), node_(std::move(node)) {
  if (use == Use::borrowed) loan_.emplace(lane.shared());
}

Link::~Link() {
  if (out_) out_->close();
}

bool Link::connect() {
  if (out_ || lane_.loop().now() < next_attempt_) return false;
  if (db_ == unknown_db) db_ = 0;
  out_ = wire::Outbound::open(lane_.loop(),
                              lane_.shared().destination(node_->address, protocol_, db_), *this);
  if (use_ == Use::replica && lane_.shared().cluster) prepare({"READONLY"});
  for (const auto& command : setup) prepare(Views(command.begin(), command.end()));
  if (use_ == Use::borrowed) {
    out_->send({"CLIENT", "ID"});
    expect(nullptr, identity, 0);
  }
  out_->send({"PING"});
  expect(nullptr, readiness, 0);
  return false;
}

void Link::prepare(Args words) {
  if (!out_) return;
  out_->send(words);
  expect(nullptr, preparation, 0);
}

void Link::switch_to(Protocol protocol, uint32_t db) {
  if (std::exchange(protocol_, protocol) != protocol) {
    prepare({"HELLO", protocol == Protocol::resp3 ? "3" : "2"});
  }
  if (std::exchange(db_, db) != db) prepare({"SELECT", std::to_string(db)});
}

void Link::on_reply(std::string_view reply) {
  if (reply[0] == '>') [[unlikely]] {
    if (on_push) on_push(reply);
    return;
  }
  if (owed_.empty()) [[unlikely]]
    return drop("it sent a reply that nobody asked for");
  Owed& owed = owed_.front();
  if (owed.preambles > 0) [[unlikely]] {
    --owed.preambles;
    return owed.pipeline->on_preamble(owed.call, reply);
  }
  owed_.pop();
  owed.pipeline ? owed.pipeline->on_reply(owed.call, reply) : take_own_reply(owed.call, reply);
}

// A busy node is in no hurry for a few more calls, and every write costs both sides a system call.
// They wait until they are as many bytes as those under way, and the last write is not recent.
bool Link::gathers_requests() {
  constexpr size_t busy = 8;
  constexpr size_t worth_a_write = 64 * 1024;
  constexpr auto between_writes = 100us;
  const auto now = lane_.loop().now();
  if (use_ != Use::borrowed && owed_.size() >= busy && out_->unsent() < worth_a_write) {
    const uint64_t first_end = owed_[owed_.front_number()].end;
    const bool is_recent = now - last_write_ < between_writes;
    if (first_end + (is_recent ? 0 : out_->unsent()) <= out_->written()) return true;
  }
  last_write_ = now;
  return false;
}

void Link::take_own_reply(uint64_t question, std::string_view reply) {
  const std::string_view text = reply.substr(1, reply.size() - 3);
  if (question == preparation ? reply[0] == '-' : forbids_calls(reply)) return drop(text);
  if (question == identity) backend_id_ = wire::parse_integer(text).value_or(0);
  if (question != readiness) return;
  up_ = true;
  trouble_ = "it does not answer";
  lane_.wake();
}

Millis Link::patience() const {
  const Millis timeout = lane_.shared().config.timeout;
  if (impatient_ || use_ == Use::replica) return std::min(timeout / 2, short_patience);
  return timeout + blocking_;
}

// Ticks are counted, not the time, so that a pause of the gateway is not held against the node.
void Link::tick(Millis elapsed) {
  if (owed_.empty()) {
    impatient_ = false;
    silent_ = {};
    return;
  }
  const uint64_t progress = out_->received() + std::min(out_->written(), owed_.front().end);
  silent_ = std::exchange(progress_, progress) == progress ? silent_ + elapsed : Millis();
  if (silent_ >= suspicious_silence + blocking_) lane_.shared().topology_in_doubt = true;
  if (silent_ >= patience()) drop("it does not answer");
}

void Link::drop(std::string_view cause) {
  if (!out_) return;
  trouble_ = cause;
  const uint64_t written = out_->written();
  std::exchange(out_, nullptr)->close();
  const bool was_up = std::exchange(up_, false);
  ++serial_;
  silent_ = blocking_ = {};
  impatient_ = false;
  next_attempt_ = lane_.loop().now() + (was_up ? 0ms : between_attempts);
  for (auto lost = std::exchange(owed_, {}); !lost.empty(); lost.pop()) {
    const Owed& owed = lost.front();
    if (owed.pipeline) owed.pipeline->on_lost(owed.call, owed.end <= written, trouble_);
  }
  if (was_up && on_lost) on_lost();
}

}  // namespace seawall::proxy::remote
