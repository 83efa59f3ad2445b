#pragma once

#include <string_view>

#include "backend/store/hash_table.h"
#include "backend/store/memory.h"
#include "backend/types/limits.h"
#include "backend/types/packed_or.h"
#include "backend/types/packing.h"
#include "wire/random.h"

/// What hashes, sets and sorted sets share. Each has a `Record`: a few views with `key()`,
/// `bytes()`, `put(at)` and a static `take(at)`. The same bytes serve as a piece of a packed run
/// and as a node of a table.
namespace seawall::backend {

/// A hash table that owns its records, one allocation each.
template <class Record>
class RecordTable : public memory::Counted {
 public:
  struct Node {
    Record read() const {
      const char* at = reinterpret_cast<const char*>(this);
      return Record::take(at);
    }
    std::string_view key() const { return read().key(); }
    void write(const Record& record) { record.put(reinterpret_cast<char*>(this)); }
  };

  RecordTable() = default;
  ~RecordTable() { nodes_.clear(memory::release); }

  const HashTable<Node>& nodes() const { return nodes_; }

  /// The key is absent.
  Node* insert(const Record& record, uint64_t hash) {
    auto* node = static_cast<Node*>(memory::allocate(record.bytes()));
    node->write(record);
    nodes_.insert(node, hash);
    return node;
  }
  Node* insert(const Record& record) { return insert(record, hash_key(record.key())); }

  /// Says whether the key is new.
  bool assign(const Record& record) {
    const uint64_t hash = hash_key(record.key());
    Node* node = nodes_.find(record.key(), hash);
    if (node == nullptr) {
      insert(record, hash);
      return true;
    }
    if (node->read().bytes() == record.bytes()) {
      node->write(record);
    } else {
      erase(node, hash);
      insert(record, hash);
    }
    return false;
  }

  void erase(Node* node, uint64_t hash) {
    nodes_.erase(node, hash);
    memory::release(node);
  }

  /// `key` may be a view of the record itself.
  bool erase(std::string_view key) {
    const uint64_t hash = hash_key(key);
    Node* node = nodes_.find(key, hash);
    if (node != nullptr) erase(node, hash);
    return node != nullptr;
  }

  size_t memory_usage() const {
    constexpr size_t samples = 16;
    size_t bytes = 0;
    for (size_t i = 0; i < samples && !nodes_.empty(); ++i)
      bytes += memory::size_of(nodes_.random());
    return sizeof(*this) + nodes_.memory_usage() + bytes * nodes_.size() / samples;
  }

 private:
  HashTable<Node> nodes_;
};

/// The reading side of a collection that is a packed run of records or a `Large` table of them.
template <class Record, class Large = RecordTable<Record>>
class Records {
 public:
  size_t size() const { return packed() ? body_.count() : body_.large().nodes().size(); }
  bool packed() const { return body_.packed(); }
  size_t memory_usage() const {
    return packed() ? body_.packed_memory() : body_.large().memory_usage();
  }

  /// Calls `visit(record)` for the records at `cursor`; returns the next cursor, or 0 at the end.
  template <class Visit>
  uint32_t scan(uint32_t cursor, Visit&& visit) const {
    if (!packed())
      return body_.large().nodes().scan(cursor, [&](const auto* node) { visit(node->read()); });
    for (const char *at = body_.begin(), *end = body_.end(); at != end;) visit(Record::take(at));
    return 0;
  }

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (uint32_t cursor = scan(0, visit); cursor != 0;) cursor = scan(cursor, visit);
  }

  /// Calls `visit(record)` for one record, picked at random.
  template <class Visit>
  void pick(Visit&& visit) const {
    if (!packed()) return visit(body_.large().nodes().random()->read());
    const char* at = packed_at(random_below(size()));
    visit(Record::take(at));
  }

 protected:
  /// Where a packed record starts, or null.
  const char* packed_find(std::string_view key) const {
    for (const char *at = body_.begin(), *end = body_.end(); at != end;) {
      const char* start = at;
      if (packing::same(Record::take(at).key(), key)) return start;
    }
    return nullptr;
  }

  const char* packed_at(size_t index) const {
    const char* at = body_.begin();
    for (; index > 0; --index) Record::take(at);
    return at;
  }

  /// Where the record of `key` starts in either form, or null.
  const char* locate(std::string_view key) const {
    return packed() ? packed_find(key)
                    : reinterpret_cast<const char*>(body_.large().nodes().find(key));
  }

  static Record read(const char* at) { return Record::take(at); }

  bool can_pack(const Record& record, const PackLimits& limits) const {
    return body_.count() < limits.entries && record.key().size() <= limits.bytes_each &&
           body_.can_add(record.bytes());
  }

  void packed_insert(const char* at, const Record& record) {
    record.put(body_.splice(at, 0, record.bytes(), 1));
  }

  bool erase_record(std::string_view key) {
    if (!packed()) return body_.large().erase(key);
    const char* at = packed_find(key);
    if (at != nullptr) body_.splice(at, read(at).bytes(), 0, -1);
    return at != nullptr;
  }

  std::unique_ptr<Large> to_large() const {
    auto large = std::make_unique<Large>();
    for_each([&](const Record& record) { large->insert(record); });
    return large;
  }

  void copy_to(Records& copy) const {
    if (packed())
      copy.body_ = body_.clone_packed();
    else
      copy.body_.promote(to_large());
  }

  PackedOr<Large> body_;
};

}  // namespace seawall::backend
