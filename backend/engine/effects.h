#pragma once

#include <cstdint>
#include <string_view>

#include "wire/numbers.h"
#include "wire/reply.h"
#include "wire/request.h"

namespace seawall::backend {

/// Commands, as RESP, that bring a copy of the data to the same state, and must apply as one.
class Effects {
 public:
  bool empty() const { return count_ == 0; }

  void add(uint32_t db, const wire::Request& request) {
    if (empty()) first_db_ = last_db_ = db;
    if (std::exchange(last_db_, db) != db) bytes_.append(select(db));
    wire::Reply out(bytes_, wire::Protocol::resp2);
    if (request.raw.empty()) {
      // Not `bulks`, which gives up on a buffer as large as a transaction may make this one.
      out.array(request.args.size());
      for (const std::string_view word : request.args) add_word(word);
    } else {
      out.raw(request.raw);
    }
    ++count_;
  }

  /// Hands them to `append`, for a log in which `selected_db` is selected, or none if that is -1.
  template <class Append>
  void write(int64_t& selected_db, Append append) const {
    if (std::exchange(selected_db, last_db_) != first_db_) append(select(first_db_));
    if (count_ > 1) append("*1\r\n$5\r\nMULTI\r\n");
    append(bytes_.view());
    if (count_ > 1) append("*1\r\n$4\r\nEXEC\r\n");
  }

  void clear() {
    constexpr size_t kept_capacity = 1 << 20;
    if (bytes_.capacity() > kept_capacity) bytes_ = wire::Buffer();
    bytes_.clear();
    count_ = 0;
  }

 private:
  static std::string select(uint32_t db) {
    const std::string number = std::to_string(db);
    return "*2\r\n$6\r\nSELECT\r\n$" + std::to_string(number.size()) + "\r\n" + number + "\r\n";
  }

  void add_word(std::string_view word) {
    bytes_.append("$");
    bytes_.append(wire::NumberText(std::ssize(word)));
    bytes_.append("\r\n");
    bytes_.append(word);
    bytes_.append("\r\n");
  }

  wire::Buffer bytes_;
  size_t count_ = 0;
  uint32_t first_db_ = 0;
  uint32_t last_db_ = 0;
};

}  // namespace seawall::backend
