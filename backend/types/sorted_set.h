#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "backend/types/ranked_tree.h"
#include "backend/types/record_table.h"

namespace seawall::backend {

/// Most scores are small integers, which are stored as a varint; 0 there announces a full double.
struct ScoredMember {
  double score;
  std::string_view name;

  friend bool operator<(const ScoredMember& a, const ScoredMember& b) {
    return a.score < b.score || (a.score == b.score && a.name < b.name);
  }

  std::string_view key() const { return name; }

  size_t bytes() const {
    const uint64_t code = score_code();
    return packing::string_size(name) + (code == 0 ? 1 + sizeof score : packing::varint_size(code));
  }

  void put(char* at) const {
    const uint64_t code = score_code();
    at = packing::put_varint(packing::put_string(at, name), code);
    if (code == 0) packing::store(at, score);
  }

  static ScoredMember take(const char*& at) {
    const std::string_view name = packing::take_string(at);
    if (const auto code = static_cast<int64_t>(packing::take_varint(at)))
      return {static_cast<double>(code - 1), name};
    return {packing::load<double>(packing::take_bytes(at, sizeof(double)).data()), name};
  }

  uint64_t score_code() const {
    // As bits, negative numbers (and -0) are above all positive ones.
    if (std::bit_cast<uint64_t>(score) >= std::bit_cast<uint64_t>(0x1p48)) return 0;
    const auto whole = static_cast<int64_t>(score);
    return static_cast<double>(whole) == score ? whole + 1 : 0;
  }
};

/// A large sorted set: a table by name, and a tree of the same records in order.
class ScoreIndex : public memory::Counted {
 public:
  using Table = RecordTable<ScoredMember>;

  /// The copy of the score lets a search pass a member without loading it.
  struct Item {
    double score;
    Table::Node* node;
  };

  const HashTable<Table::Node>& nodes() const { return table_.nodes(); }
  const RankedTree<Item>& order() const { return order_; }
  size_t memory_usage() const;
  size_t rank(const ScoredMember& member) const;

  void insert(const ScoredMember& member);
  void rescore(const ScoredMember& member);
  bool erase(std::string_view name);
  void erase_ranks(size_t first, size_t count);

 private:
  Table table_;
  RankedTree<Item> order_;
};

/// Distinct names, ordered by score and then by their bytes. Every range is a range of ranks.
/// Views last until the next change. No score is NaN.
class SortedSet : public Records<ScoredMember, ScoreIndex> {
 public:
  /// `members` are distinct and in order.
  static SortedSet from_sorted(std::span<const ScoredMember> members, const PackLimits& limits);

  SortedSet clone() const;
  std::string_view encoding() const { return packed() ? "listpack" : "skiplist"; }

  std::optional<double> score(std::string_view name) const;
  std::optional<size_t> rank(std::string_view name) const;
  /// How many members score below `score`, or with `or_equal` no more than it.
  size_t count_below_score(double score, bool or_equal) const;
  /// The same by name, which means something if all scores are equal.
  size_t count_below_name(std::string_view name, bool or_equal) const;

  /// The name is absent.
  void insert(const ScoredMember& member, const PackLimits& limits);
  /// The name is present.
  void rescore(const ScoredMember& member);
  bool erase(std::string_view name) { return erase_record(name); }
  void erase_ranks(size_t first, size_t count);

  /// Calls `visit(member)` for `count` members from the rank `first` on, last one first if
  /// `reverse`.
  template <class Visit>
  void for_ranks(size_t first, size_t count, bool reverse, Visit&& visit) const {
    if (count == 0) return;
    if (!packed()) {
      // Neighbours in the order are strangers in memory, so several are fetched at a time.
      std::array<const ScoreIndex::Table::Node*, 16> batch;
      size_t batched = 0;
      body_.large().order().walk(reverse ? first + count - 1 : first, reverse, [&](auto& item) {
        __builtin_prefetch(batch[batched++] = item.node);
        if (--count > 0 && batched < batch.size()) return true;
        for (size_t i = 0; i < batched; ++i) visit(batch[i]->read());
        batched = 0;
        return count > 0;
      });
    } else if (const char* at = packed_at(first); !reverse || count == 1) {
      for (; count > 0; --count) visit(ScoredMember::take(at));
    } else {
      std::vector<ScoredMember> members(count);
      for (ScoredMember& member : members) member = ScoredMember::take(at);
      while (count > 0) visit(members[--count]);
    }
  }

 private:
  struct PackedPlace {
    size_t rank;
    const char* at;
  };

  template <class Before>
  PackedPlace packed_after(Before before) const;
  void packed_add(const ScoredMember& member);
};

}  // namespace seawall::backend
