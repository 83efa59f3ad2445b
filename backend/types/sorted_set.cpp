#include "backend/types/sorted_set.h"

namespace seawall::backend {
namespace {

struct Precedes {
  ScoredMember member;

  bool operator()(const ScoredMember& other) const { return other < member; }
  bool operator()(const ScoreIndex::Item& item) const {
    return item.score < member.score ||
           (item.score == member.score && item.node->key() < member.name);
  }
};

// Redis's small sorted sets turn -0 into 0, and clients can tell.
ScoredMember as_packed(const ScoredMember& member) { return {member.score + 0.0, member.name}; }

}  // namespace

size_t ScoreIndex::memory_usage() const {
  return table_.memory_usage() + order_.size() * sizeof(Item) * 9 / 8;
}

size_t ScoreIndex::rank(const ScoredMember& member) const { return order_.rank(Precedes{member}); }

void ScoreIndex::insert(const ScoredMember& member) {
  order_.insert({member.score, table_.insert(member)}, Precedes{member});
}

void ScoreIndex::rescore(const ScoredMember& member) {
  Table::Node* node = nodes().find(member.name);
  order_.erase(rank(node->read()));
  if (node->read().bytes() == member.bytes()) {
    node->write(member);
    order_.insert({member.score, node}, Precedes{member});
  } else {
    table_.erase(member.name);
    insert(member);
  }
}

bool ScoreIndex::erase(std::string_view name) {
  const uint64_t hash = hash_key(name);
  Table::Node* node = nodes().find(name, hash);
  if (node == nullptr) return false;
  order_.erase(rank(node->read()));
  table_.erase(node, hash);
  return true;
}

void ScoreIndex::erase_ranks(size_t first, size_t count) {
  order_.walk(first, false, [&, left = count](const Item& item) mutable {
    table_.erase(item.node, hash_key(item.node->key()));
    return --left > 0;
  });
  order_.erase(first, count);
}

template <class Before>
SortedSet::PackedPlace SortedSet::packed_after(Before before) const {
  PackedPlace place{0, body_.begin()};
  for (const char* at = place.at; at != body_.end() && before(ScoredMember::take(at));)
    place = {place.rank + 1, at};
  return place;
}

SortedSet SortedSet::from_sorted(std::span<const ScoredMember> members, const PackLimits& limits) {
  SortedSet set;
  for (const ScoredMember& member : members) {
    if (set.packed() && members.size() <= limits.entries && set.can_pack(member, limits))
      set.packed_insert(set.body_.end(), as_packed(member));
    else
      set.insert(member, {.entries = 0});
  }
  return set;
}

SortedSet SortedSet::clone() const {
  SortedSet copy;
  copy_to(copy);
  return copy;
}

std::optional<double> SortedSet::score(std::string_view name) const {
  const char* at = locate(name);
  if (at == nullptr) return std::nullopt;
  return read(at).score;
}

std::optional<size_t> SortedSet::rank(std::string_view name) const {
  if (packed()) {
    const size_t rank =
        packed_after([&](const ScoredMember& m) { return !packing::same(m.name, name); }).rank;
    return rank < size() ? std::optional(rank) : std::nullopt;
  }
  const char* at = locate(name);
  return at == nullptr ? std::nullopt : std::optional(body_.large().rank(read(at)));
}

size_t SortedSet::count_below_score(double score, bool or_equal) const {
  const auto below = [=](const auto& m) { return or_equal ? m.score <= score : m.score < score; };
  return packed() ? packed_after(below).rank : body_.large().order().rank(below);
}

size_t SortedSet::count_below_name(std::string_view name, bool or_equal) const {
  const auto below = [=](std::string_view other) { return other.compare(name) < int{or_equal}; };
  if (packed()) return packed_after([&](const ScoredMember& m) { return below(m.name); }).rank;
  return body_.large().order().rank([&](const auto& item) { return below(item.node->key()); });
}

void SortedSet::packed_add(const ScoredMember& member) {
  packed_insert(packed_after(Precedes{member}).at, as_packed(member));
}

void SortedSet::insert(const ScoredMember& member, const PackLimits& limits) {
  if (packed()) {
    if (can_pack(member, limits)) return packed_add(member);
    body_.promote(to_large());
  }
  body_.large().insert(member);
}

void SortedSet::rescore(const ScoredMember& member) {
  if (!packed()) return body_.large().rescore(member);
  erase(member.name);
  packed_add(member);
}

void SortedSet::erase_ranks(size_t first, size_t count) {
  if (count == 0) return;
  if (!packed()) return body_.large().erase_ranks(first, count);
  const char* from = packed_at(first);
  const char* to = from;
  for (size_t i = 0; i < count; ++i) ScoredMember::take(to);
  body_.splice(from, to - from, 0, -static_cast<ptrdiff_t>(count));
}

}  // namespace seawall::backend
