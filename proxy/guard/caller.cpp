#include "proxy/guard/caller.h"

#include "proxy/guard/held_read.h"

namespace seawall::proxy {

Admission::TicketPtr Caller::ticket_for(const Rule& rule) {
  for (const auto& [owner, ticket] : tickets_) {
    if (owner == &rule) return ticket;
  }
  if (tickets_.empty()) batch_.at_end([self = shared_from_this()] { self->tickets_.clear(); });
  return tickets_.emplace_back(&rule, Admission::new_ticket()).second;
}

void Caller::hold(const std::shared_ptr<HeldRead>& read) {
  by_deadline_.emplace(std::pair(read->deadline(), read.get()), read);
  for (const KeyDigest key : read->cache_aside_keys())
    unfilled_.emplace(read->db(), key, read.get());
  for (const KeyDigest key : read->read_through_keys())
    loading_.emplace(read->db(), key, read.get());
  held_bytes_ += read->size();
  set_timer();
}

void Caller::release(HeldRead& read) {
  for (const KeyDigest key : read.cache_aside_keys()) {
    unfilled_.erase({read.db(), key, &read});
    filled_.erase({read.db(), key, &read});
  }
  for (const KeyDigest key : read.read_through_keys()) loading_.erase({read.db(), key, &read});
  held_bytes_ -= read.size();
  backpressure_->leave(read.place());
  by_deadline_.erase({read.deadline(), &read});
  if (resume_ && !is_full()) std::exchange(resume_, nullptr)();
}

void Caller::before_write(int db, std::string_view key, OwnWrite write) {
  const KeyDigest digest = hash_key(key);
  while (HeldRead* read = take(loading_, db, digest)) read->distrust_cache(digest);
  while (HeldRead* read = take(unfilled_, db, digest)) {
    if (write == OwnWrite::fills) {
      filled_.emplace(db, digest, read);
    } else {
      read->end_with_nil();
    }
  }
  if (write != OwnWrite::other) return;
  while (HeldRead* read = take(filled_, db, digest)) read->end_with_nil();
}

void Caller::before_flush(std::optional<int> db) {
  for (const auto& read : all_reads()) {
    if (db.value_or(read->db()) == read->db()) read->end_with_nil();
  }
}

void Caller::end_waits(const KeyTest& free) {
  for (const auto& read : all_reads()) {
    if (read->awaits(free)) read->end_with_nil();
  }
}

void Caller::time_out_all() {
  while (holds_reads()) by_deadline_.begin()->second->time_out();
}

void Caller::close() {
  resume_ = nullptr;
  for (const auto& read : all_reads()) read->abandon();
}

HeldRead* Caller::take(KeyIndex& index, int db, KeyDigest key) {
  const auto first = index.lower_bound({db, key, nullptr});
  if (first == index.end() || std::get<0>(*first) != db || std::get<1>(*first) != key) {
    return nullptr;
  }
  return std::get<2>(index.extract(first).value());
}

Caller::Reads Caller::all_reads() const {
  Reads reads;
  for (const auto& entry : by_deadline_) reads.push_back(entry.second);
  return reads;
}

void Caller::set_timer() {
  if (by_deadline_.empty() || by_deadline_.begin()->first.first >= timer_) return;
  timer_ = by_deadline_.begin()->first.first;
  executor_.post_at(timer_, [weak = weak_from_this(), time = timer_] {
    const auto self = weak.lock();
    if (!self || self->timer_ != time) return;
    self->timer_ = Time::max();
    self->time_out_due();
    self->set_timer();
  });
}

void Caller::time_out_due() {
  const Time now = executor_.now();
  while (holds_reads() && by_deadline_.begin()->first.first <= now) {
    HeldRead& read = *by_deadline_.begin()->second;
    if (!backpressure_->delays(read.place())) {
      read.time_out();
      continue;
    }
    auto entry = by_deadline_.extract(by_deadline_.begin());
    read.extend_deadline(now + Backpressure::grace);
    entry.key().first = read.deadline();
    by_deadline_.insert(std::move(entry));
  }
}

}  // namespace seawall::proxy
