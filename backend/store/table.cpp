#include "backend/store/table.h"

#include "backend/store/slot_index.h"

namespace seawall::backend {
namespace {

constexpr int buckets_a_zone_bits = 3;

}  // namespace

Table::Table() = default;

Table::~Table() { entries_.clear(Entry::destroy); }

/// Either may be null. With both, `old` may have been freed.
[[gnu::noinline]] void Table::reindex(const Entry* old, const Entry* fresh) {
  if (!slots_) slots_ = std::make_unique<SlotIndex>();
  if (old) slots_->remove(old, (fresh ? fresh : old)->key());
  if (fresh) slots_->add(fresh);
  if (size() == 0) slots_.reset();
}

void Table::insert(Entry* entry, uint64_t hash) {
  entries_.insert(entry, hash);
  if (indexes_slots_) [[unlikely]]
    reindex(nullptr, entry);
  note_deadline(hash, never, entry->deadline());
  note_field_deadline(hash, entry->field_deadline());
}

void Table::note_field_deadline(uint64_t hash, Deadline deadline) {
  if (deadline == never) return;
  had_field_deadlines_ = true;
  lower_zone(hash, deadline);
}

void Table::extract(Entry* entry, uint64_t hash) {
  entries_.erase(entry, hash);
  if (indexes_slots_) [[unlikely]]
    reindex(entry, nullptr);
  note_deadline(hash, entry->deadline(), never);
  if (expiring_ > 0 || zones_.empty() || (had_field_deadlines_ && size() > 0)) return;
  had_field_deadlines_ = false;
  zones_ = memory::Vector<Deadline>();
  earliest_ = never;
}

Entry* Table::set_deadline(Entry* entry, uint64_t hash, Deadline deadline) {
  if (entry->is_string()) return reshape_string(entry, hash, entry->string().size(), deadline);
  note_deadline(hash, entry->deadline(), deadline);
  entry->set_deadline(deadline);
  return entry;
}

void Table::swap(Table& other) {
  entries_.swap(other.entries_);
  zones_.swap(other.zones_);
  slots_.swap(other.slots_);
  std::swap(expiring_, other.expiring_);
  std::swap(earliest_, other.earliest_);
  std::swap(zone_bits_, other.zone_bits_);
  std::swap(had_field_deadlines_, other.had_field_deadlines_);
  std::swap(next_zone_, other.next_zone_);
}

void Table::lower_zone(uint64_t hash, Deadline deadline) {
  fit_zones();
  if (Deadline& zone = zones_[zone_of(hash)]; deadline < zone) zone = deadline;
  if (deadline < earliest_) earliest_ = deadline;
}

void Table::fit_zones() {
  const int bits = std::max(0, entries_.bits() - buckets_a_zone_bits);
  if (bits == zone_bits_ && !zones_.empty()) [[likely]]
    return;
  memory::Vector<Deadline> fitted(size_t{1} << bits, never);
  const int finest = std::max(bits, zone_bits_);
  for (size_t part = 0; part < size_t{1} << finest && !zones_.empty(); ++part) {
    Deadline& zone = fitted[part >> (finest - bits)];
    zone = std::min(zone, zones_[part >> (finest - zone_bits_)]);
  }
  zones_.swap(fitted);
  zone_bits_ = bits;
  next_zone_ = 0;
}

bool Table::sweep_zone(Deadline now, std::vector<Entry*>& expired) {
  if (earliest_ >= now) return false;
  fit_zones();
  while (next_zone_ < zones_.size() && zones_[next_zone_] >= now) ++next_zone_;
  if (next_zone_ == zones_.size()) {
    next_zone_ = 0;
    earliest_ = *std::min_element(zones_.begin(), zones_.end());
    return false;
  }
  Deadline soonest = never;
  auto position = static_cast<uint32_t>(next_zone_ * zone_width());
  do {
    position = entries_.scan(position, [&](Entry* entry) {
      if (entry->deadline() < now) return expired.push_back(entry);
      const Deadline first_field = entry->field_deadline();
      if (first_field < now) expired.push_back(entry);
      soonest = std::min({soonest, entry->deadline(), first_field < now ? never : first_field});
    });
  } while (position != 0 && position / zone_width() == next_zone_);
  zones_[next_zone_++] = soonest;
  return true;
}

uint32_t Table::skip_to_deadlines(uint32_t position) const {
  for (size_t zone = position / zone_width(); zones_[zone] == never;) {
    zone = (zone + 1) % zones_.size();
    position = zone * zone_width();
  }
  return position;
}

}  // namespace seawall::backend
