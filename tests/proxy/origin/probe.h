#pragma once

#include <gmock/gmock.h>

#include <future>

#include "proxy/origin/origin.h"

namespace seawall::proxy {

using Strings = std::vector<std::string>;

/// An origin whose calls block, and whose answers read as text.
class Probe {
 public:
  explicit Probe(const std::string& url,
                 std::chrono::milliseconds timeout = std::chrono::seconds(20),
                 const std::string& ca = "")
      : origin_(open_origin(
                    {.name = "shop", .url = url, .max_queries = 1, .timeout = timeout, .ca = ca})
                    .take()) {}

  /// A value, "~value" if respelled, "absent" or "!message" for each id; or just "failed: ...".
  Strings load(const std::string& rows, const Strings& ids, RowShape shape = RowShape::string) {
    return describe(
        await<std::vector<Row>>([&](auto done) { origin_->load(rows, shape, ids, done); }));
  }
  /// As `load`, with empty values.
  Strings lookup(const std::string& rows, const Strings& ids) {
    return describe(await<std::vector<Row>>([&](auto done) { origin_->lookup(rows, ids, done); }));
  }
  Result<size_t> list_ids(const std::string& rows, const Origin::IdSink& sink) {
    return await<size_t>([&](auto done) { origin_->list_ids(rows, sink, done); });
  }
  Strings query_ids(const std::string& query) {
    Strings all;
    const auto sink = [&](std::span<const std::string> ids) {
      all.insert(all.end(), ids.begin(), ids.end());
      return true;
    };
    const auto count = await<size_t>([&](auto done) { origin_->query_ids(query, sink, done); });
    return count.ok() ? all : Strings{"failed: " + count.message()};
  }
  RowsInfo inspect(const std::string& rows) {
    auto info = await<RowsInfo>([&](auto done) { origin_->inspect(rows, done); });
    if (!info.ok()) throw std::runtime_error(info.message());
    return *info;
  }
  Origin& origin() { return *origin_; }

 private:
  template <class T, class Start>
  static Result<T> await(Start start) {
    auto promise = std::make_shared<std::promise<Result<T>>>();
    auto future = promise->get_future();
    start([promise](Result<T> result) { promise->set_value(std::move(result)); });
    return future.get();
  }

  static Strings describe(const Result<std::vector<Row>>& rows) {
    if (!rows.ok()) return {"failed: " + rows.message()};
    Strings texts;
    for (const Row& row : *rows) {
      std::string text = (row.respelled ? "~" : "") + row.text;
      for (const auto& field : row.fields) text += field.first + "=" + field.second + " ";
      if (row.outcome == Row::Outcome::error) text.insert(0, "!");
      texts.push_back(row.outcome == Row::Outcome::absent ? "absent" : text);
    }
    return texts;
  }

  std::unique_ptr<Origin> origin_;
};

inline auto fails_with(const std::string& cause) {
  return testing::ElementsAre(
      testing::AllOf(testing::StartsWith("failed: origin shop: "), testing::HasSubstr(cause)));
}

}  // namespace seawall::proxy
