#include "proxy/upstream/remote/probe.h"

#include "wire/log.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

/// A replica that is further behind than this many rounds is not read from.
constexpr size_t positions_kept = 20;

int64_t number_of(std::string_view text, std::string_view name) {
  return wire::parse_integer(field_of(text, name, ",\r")).value_or(0);
}

}  // namespace

std::string_view field_of(std::string_view text, std::string_view name, std::string_view ends) {
  const size_t start = text.find(name);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + name.size());
  return text.substr(0, text.find_first_of(ends));
}

Probe::Probe(Shared& shared, wire::EventLoop& loop, const Address& address)
    : shared_(shared),
      node_(std::make_shared<Node>(address)),
      peer_(loop, shared.destination(address, Protocol::resp2), shared.config.timeout) {
  peer_.on_message = [this](const wire::Value& push) { invalidate(push); };
  peer_.on_lost = [this] {
    if (is_tracked()) shared_.marks->set_tracked(false);
    tracking_ = Tracking::off;
  };
}

void Probe::poll(uint32_t round) {
  if (std::exchange(polling_, true)) {
    ++missed_polls_;
    shared_.topology_in_doubt = true;
    return;
  }
  peer_.ask({"INFO", "replication"},
            [this, round, sent = wire::Clock::now()](const Result<wire::Value>& info) {
              polling_ = false;
              missed_polls_ = 0;
              if (!info.ok()) return lose(info.message());
              if (info->is_error() && info->text.starts_with("NOAUTH")) return lose(info->text);
              if (is_down()) log::info("Backend node {} answers", node_->address.text());
              if (!answers()) shared_.commands_in_doubt = true;
              state_ = State::answers;
              round_trip_ = wire::Clock::now() - sent;
              round_trip_is_new_ = true;
              if (!info->is_error()) read_info(info->text, round);
            });
}

void Probe::lose(std::string_view cause) {
  if (!is_down()) log::warning("Backend node {} is down: {}", node_->address.text(), cause);
  state_ = State::down;
  node_->passed = 0;
}

void Probe::read_info(std::string_view info, uint32_t round) {
  is_primary_ = field_of(info, "\nrole:", "\r") == "master";
  in_sync_ = field_of(info, "\nmaster_link_status:", "\r") == "up";
  offset_ = number_of(info, is_primary_ ? "\nmaster_repl_offset:" : "\nslave_repl_offset:");
  const std::string_view log_id = field_of(info, "\nmaster_replid:", "\r");
  if (log_id != log_id_ || !is_primary_) positions_.clear();
  log_id_ = log_id;
  if (!is_primary_) return;

  positions_.push_front({round, offset_});
  if (positions_.size() > positions_kept) positions_.pop_back();
  replicas_.clear();
  for (const std::string_view line : wire::split(info, "\n")) {
    const std::string_view host = field_of(line, ":ip=", ",");
    const auto port = static_cast<uint16_t>(number_of(line, ",port="));
    if (!host.empty() && port != 0) replicas_.push_back({std::string(host), port});
  }
}

void Probe::compare_with(const Probe& primary) {
  uint32_t passed = 0;
  lag_bytes_.reset();
  if (answers() && in_sync_ && log_id_ == primary.log_id_) {
    lag_bytes_ = std::max<int64_t>(primary.offset_ - offset_, 0);
    if (offset_ >= std::min(owed_offset_, primary.offset_)) {
      owed_offset_ = primary.offset_;
      owed_since_ = wire::Clock::now();
    }
    for (const Position& position : primary.positions_) {
      if (position.offset <= offset_) passed = std::max(passed, position.round);
    }
  }
  node_->passed = passed;
}

NodeHealth Probe::health(size_t shard, bool is_primary) const {
  using Seconds = std::chrono::duration<double>;
  const bool lags = !is_primary && lag_bytes_ != 0;
  return {.address = node_->address.text(),
          .shard = shard,
          .is_primary = is_primary,
          .up = answers() && !is_silent(),
          .lag_bytes = is_primary ? std::nullopt : lag_bytes_,
          .lag_seconds = lags ? Seconds(wire::Clock::now() - owed_since_).count() : 0,
          .latency_seconds = Seconds(round_trip_).count()};
}

void Probe::track(const std::vector<std::string>& prefixes) {
  if (prefixes != prefixes_) {
    if (tracking_ != Tracking::off)
      peer_.ask({"CLIENT", "TRACKING", "OFF"}, [](const auto& /*reply*/) {});
    prefixes_ = prefixes;
    tracking_ = Tracking::off;
    ++tracking_changes_;
  }
  if (prefixes.empty() || tracking_ != Tracking::off || !answers()) return;
  tracking_ = Tracking::asked;
  peer_.ask({"HELLO", "3"}, [this](const Result<wire::Value>& reply) {
    if (!reply.ok() || !reply->is_error()) return;
    ++tracking_changes_;
    refuse_tracking(reply->text);
  });
  Views words{"CLIENT", "TRACKING", "ON", "BCAST"};
  for (const std::string& prefix : prefixes) words.insert(words.end(), {"PREFIX", prefix});
  peer_.ask(words, [this, question = tracking_changes_](const Result<wire::Value>& reply) {
    if (!reply.ok() || question != tracking_changes_) return;
    if (reply->is_error()) return refuse_tracking(reply->text);
    tracking_ = Tracking::on;
  });
}

void Probe::refuse_tracking(std::string_view error) {
  if (error.starts_with("BUSY")) {
    tracking_ = Tracking::off;
  } else {
    log::warning("The near cache is off: {} refuses CLIENT TRACKING: {}", node_->address.text(),
                 error);
  }
}

void Probe::invalidate(const wire::Value& push) const {
  if (!shared_.marks || push.items.size() != 2 || push.items[0].text != "invalidate") return;
  if (push.items[1].is_null()) ++shared_.marks->every_key().version;
  for (const wire::Value& key : push.items[1].items) ++shared_.marks->of(key.text).version;
}

}  // namespace seawall::proxy::remote
