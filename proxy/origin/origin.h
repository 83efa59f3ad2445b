#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "proxy/origin/id_type.h"
#include "proxy/origin/latencies.h"
#include "wire/result.h"

namespace seawall::proxy {

struct OriginOptions {
  std::string name;              ///< Stands for the origin in messages; the URL never does.
  std::string url;               ///< postgresql://, mysql://, sqlite:FILE or http(s)://host/{id}
  std::filesystem::path folder;  ///< Where a relative FILE starts.
  size_t max_queries = 8;
  std::chrono::milliseconds timeout{2000};
  size_t max_queued = 4096;  ///< Calls that may wait for a free connection.
  std::filesystem::path ca;  ///< Who may sign its certificate; empty for the system's authorities.

  bool operator==(const OriginOptions&) const = default;
};

/// The most ids that one look-up or load takes.
inline constexpr size_t max_batch_ids = 1000;

inline constexpr int stream_patience = 15;

/// What an origin says of one id.
struct Row {
  enum class Outcome { value, absent, error };
  Outcome outcome = Outcome::absent;
  /// The row exists, but under another spelling of the id (007 for 7): serve it, never store it.
  bool respelled = false;
  /// The value, or for an error its message. Empty after a look-up and for RowShape::hash.
  std::string text;
  /// For RowShape::hash: the value columns that are not NULL, by name.
  std::vector<std::pair<std::string, std::string>> fields;
};

enum class RowShape {
  string,  ///< A single value column as it is; several as a JSON object.
  hash,
};

/// What `inspect` learns of a `rows` query.
struct RowsInfo {
  IdType id_type = IdType::inexact;
  size_t value_columns = 0;
  bool lookup_scans = false;  ///< EXPLAIN shows that a look-up reads a whole table.
};

/// The work that an origin has put on its database since it was opened.
struct OriginLoad {
  uint64_t queries = 0;
  size_t peak_queries = 0;  ///< The most that ran at once.
  uint64_t failures = 0;
  Latencies latency;
};

/// A database behind the cache. `rows` is a rule's query, whose first column is the id.
///
/// Every method is thread-safe and returns at once. Its `done` is called exactly once, never from
/// within the call, on one of the origin's threads, and may call the origin again. At most
/// `max_queries` calls run at a time and the rest wait in order. A call fails when it has waited
/// for `timeout`, or has run for `timeout`; a stream, which may have to sort first, fails
/// only when no id has come for `stream_patience` times as long. Error messages name the origin.
/// The destructor fails what is pending and waits for the callbacks.
class Origin {
 public:
  template <class T>
  using Done = std::function<void(Result<T>)>;
  /// Takes the next few ids of a stream, and returns false to end the stream early.
  using IdSink = std::function<bool(std::span<const std::string> ids)>;

  virtual ~Origin() = default;

  /// Says which of `ids` exist: one Row an id, in order. An id that the column cannot hold is
  /// absent. A failed Result is the origin's fault; a Row that is an error is that row's alone.
  virtual void lookup(std::string rows, std::vector<std::string> ids,
                      Done<std::vector<Row>> done) = 0;
  /// As `lookup`, with the values. A row whose only value is NULL is absent; an id that has
  /// several rows is an error.
  virtual void load(std::string rows, RowShape shape, std::vector<std::string> ids,
                    Done<std::vector<Row>> done) = 0;
  /// Streams every id of `rows`, in bounded memory, and gives their number.
  virtual void list_ids(std::string rows, IdSink sink, Done<size_t> done) = 0;
  /// Streams the first column of `query`, in its order, and gives the number of ids.
  virtual void query_ids(std::string query, IdSink sink, Done<size_t> done) = 0;
  virtual void inspect(std::string rows, Done<RowsInfo> done) = 0;

  virtual OriginLoad load_so_far() const { return {}; }
};

/// Whether `url` is well formed and of a known kind. Connects to nothing.
Status check_origin_url(const std::string& url);

/// An HTTP origin has no `rows` query: it ignores that argument, and can neither list ids nor give
/// a hash. It makes a request for each id, and fails a call only if all of them fail.
inline bool is_http_url(std::string_view url) {
  return url.starts_with("http://") || url.starts_with("https://");
}

/// Fails only for a bad URL: connections are made when needed, and made again when they break.
Result<std::unique_ptr<Origin>> open_origin(const OriginOptions& options);

}  // namespace seawall::proxy
