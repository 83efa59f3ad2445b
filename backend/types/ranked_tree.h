#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>

#include "backend/store/memory.h"

namespace seawall::backend {

/// A sorted sequence with O(log n) search, insertion and removal, by order or by rank: a B+ tree
/// that counts the items below each branch.
///
/// A node is a bare array, described by the Branch that points to it and sized to its contents, so
/// a tree of three items is as cheap as a vector of them. The order is the caller's: a search takes
/// `before(item)`, which must hold for a prefix of the sequence. Items may be changed in place as
/// long as `before` cannot tell. Pointers to items last until the next insertion or removal.
template <class Item>
class RankedTree {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  RankedTree() = default;
  RankedTree(RankedTree&& other) noexcept
      : root_(std::exchange(other.root_, {})), height_(std::exchange(other.height_, 0)) {}
  RankedTree& operator=(RankedTree&& other) noexcept {
    std::swap(root_, other.root_);
    std::swap(height_, other.height_);
    return *this;
  }
  ~RankedTree() { destroy(root_, height_); }

  size_t size() const { return root_.count; }
  bool empty() const { return root_.count == 0; }

  /// The number of items for which `before` holds.
  template <class Before>
  size_t rank(Before before) const {
    size_t passed = 0;
    const Branch* branch = &root_;
    for (int level = height_; level > 0; --level) {
      const Branch* chosen = choose(*branch, before);
      for (const Branch* child = branch->children(); child != chosen; ++child)
        passed += child->count;
      branch = chosen;
    }
    return passed + position(*branch, before);
  }

  /// The last item for which `before` holds, or null.
  template <class Before>
  Item* last_where(Before before) const {
    const Branch* branch = &root_;
    for (int level = height_; level > 0; --level) branch = choose(*branch, before);
    const size_t index = position(*branch, before);
    return index == 0 ? nullptr : branch->items() + index - 1;
  }

  const Item& front() const { return root_.first; }
  Item& back() const {
    const Branch* branch = &root_;
    for (int level = height_; level > 0; --level) branch = branch->children() + branch->width - 1;
    return branch->items()[branch->width - 1];
  }

  /// Adds `item` behind those for which `before` holds.
  template <class Before>
  void insert(const Item& item, Before before) {
    const std::optional<Branch> sibling = insert_below(root_, height_, item, before);
    if (!sibling) return;
    Branch top{root_.first, root_.count + sibling->count};
    insert_slot(top, 0, root_);
    insert_slot(top, 1, *sibling);
    root_ = top;
    ++height_;
  }

  /// Removes `count` items from `rank` on.
  void erase(size_t rank, size_t count = 1) {
    if (count == size()) {
      *this = RankedTree();
    } else if (count > 0) {
      erase_below(root_, height_, rank, count);
      for (; height_ > 0 && root_.width == 1; --height_)
        memory::release(std::exchange(root_, Branch(*root_.children())).slots);
    }
  }

  /// Calls `visit(item)` from `rank` on, upwards or in `reverse`, for as long as it returns true.
  template <class Visit>
  void walk(size_t rank, bool reverse, Visit visit) const {
    if (rank < size())
      walk_below(root_, height_, reverse ? size() - 1 - rank : rank, reverse, visit);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    walk(0, false, [&](Item& item) {
      visit(item);
      return true;
    });
  }

 private:
  struct Branch {
    Item first{};
    size_t count = 0;
    void* slots = nullptr;
    size_t width = 0;

    Item* items() const { return static_cast<Item*>(slots); }
    Branch* children() const { return static_cast<Branch*>(slots); }
  };

  static constexpr size_t max_width = 48;
  // A node has room for its width rounded up to a multiple of this.
  static constexpr size_t width_step = 4;

  static size_t room_for(size_t width) { return (width + width_step - 1) & ~(width_step - 1); }

  // Asks for all of a node's lines at once, where a binary search would wait for each in turn.
  template <class Slot>
  static Slot* prefetched(const Branch& branch) {
    for (size_t at = 0; at < branch.width * sizeof(Slot); at += 64)
      __builtin_prefetch(static_cast<const char*>(branch.slots) + at);
    return static_cast<Slot*>(branch.slots);
  }

  template <class Before>
  static Branch* choose(const Branch& branch, Before& before) {
    Branch* children = branch.children();
    const auto starts_before = [&](const Branch& child) { return before(child.first); };
    return std::partition_point(children + 1, children + branch.width, starts_before) - 1;
  }

  template <class Before>
  static size_t position(const Branch& leaf, Before& before) {
    const Item* items = prefetched<Item>(leaf);
    return std::partition_point(items, items + leaf.width, before) - items;
  }

  template <class Slot>
  static Slot* resize(Branch& branch, size_t width) {
    if (room_for(width) != room_for(branch.width))
      branch.slots = memory::reallocate(branch.slots, room_for(width) * sizeof(Slot));
    branch.width = width;
    return static_cast<Slot*>(branch.slots);
  }

  template <class Slot>
  static void insert_slot(Branch& branch, size_t index, const Slot& slot) {
    Slot* slots = resize<Slot>(branch, branch.width + 1);
    std::copy_backward(slots + index, slots + branch.width - 1, slots + branch.width);
    slots[index] = slot;
  }

  template <class Slot>
  static void erase_slots(Branch& branch, size_t index, size_t count) {
    auto* slots = static_cast<Slot*>(branch.slots);
    std::copy(slots + index + count, slots + branch.width, slots + index);
    resize<Slot>(branch, branch.width - count);
  }

  // Moves the slots of `from`, starting at `index`, to the end of `to`.
  template <class Slot>
  static void move_slots(Branch& from, size_t index, Branch& to) {
    const size_t moved = from.width - index;
    const Slot* source = static_cast<Slot*>(from.slots) + index;
    const size_t kept = to.width;
    std::copy_n(source, moved, resize<Slot>(to, kept + moved) + kept);
    resize<Slot>(from, index);
  }

  static void move_tail(Branch& from, size_t index, Branch& to, int level) {
    size_t items = from.width - index;
    if (level == 0) {
      move_slots<Item>(from, index, to);
    } else {
      items = 0;
      for (size_t i = index; i < from.width; ++i) items += from.children()[i].count;
      move_slots<Branch>(from, index, to);
    }
    from.count -= items;
    to.count += items;
    note_first(to, level);
  }

  static void note_first(Branch& branch, int level) {
    branch.first = level == 0 ? *branch.items() : branch.children()->first;
  }

  // Returns the new right half if the branch had to split.
  template <class Before>
  static std::optional<Branch> insert_below(Branch& branch, int level, const Item& item,
                                            Before& before) {
    if (level == 0) {
      insert_slot(branch, position(branch, before), item);
    } else {
      Branch* child = choose(branch, before);
      if (const auto sibling = insert_below(*child, level - 1, item, before))
        insert_slot(branch, child - branch.children() + 1, *sibling);
    }
    ++branch.count;
    note_first(branch, level);
    if (branch.width < max_width) return std::nullopt;
    Branch sibling;
    move_tail(branch, max_width / 2, sibling, level);
    return sibling;
  }

  // Leaves at least one item in the branch.
  static void erase_below(Branch& branch, int level, size_t rank, size_t count) {
    branch.count -= count;
    if (level == 0) {
      erase_slots<Item>(branch, rank, count);
    } else {
      size_t index = 0;
      for (; rank >= branch.children()[index].count; ++index)
        rank -= branch.children()[index].count;
      const size_t first_touched = index;
      for (; count > 0; rank = 0) {
        Branch& child = branch.children()[index];
        const size_t share = std::min(count, child.count - rank);
        count -= share;
        if (share == child.count) {
          destroy(child, level - 1);
          erase_slots<Branch>(branch, index, 1);
        } else {
          erase_below(child, level - 1, rank, share);
          ++index;
        }
      }
      for (size_t right = index; right > 0 && right >= first_touched; --right)
        merge_if_sparse(branch, right, level - 1);
    }
    note_first(branch, level);
  }

  static void merge_if_sparse(Branch& parent, size_t right, int level) {
    if (right >= parent.width) return;
    Branch* pair = parent.children() + right - 1;
    if (pair[0].width + pair[1].width > max_width * 2 / 3) return;
    move_tail(pair[1], 0, pair[0], level);
    memory::release(pair[1].slots);
    erase_slots<Branch>(parent, right, 1);
  }

  // `skip` counts from the side where the walk starts.
  template <class Visit>
  static bool walk_below(const Branch& branch, int level, size_t skip, bool reverse, Visit& visit) {
    for (size_t step = level == 0 ? skip : 0; step < branch.width; ++step) {
      const size_t index = reverse ? branch.width - 1 - step : step;
      if (level == 0) {
        if (!visit(branch.items()[index])) return false;
      } else if (const Branch& child = branch.children()[index]; skip >= child.count) {
        skip -= child.count;
      } else if (!walk_below(child, level - 1, std::exchange(skip, 0), reverse, visit)) {
        return false;
      }
    }
    return true;
  }

  static void destroy(const Branch& branch, int level) {
    for (size_t i = 0; level > 0 && i < branch.width; ++i) destroy(branch.children()[i], level - 1);
    if (branch.slots != nullptr) memory::release(branch.slots);
  }

  Branch root_;
  int height_ = 0;
};

}  // namespace seawall::backend
