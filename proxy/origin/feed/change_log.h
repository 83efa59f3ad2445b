#pragma once

#include <deque>
#include <vector>

#include "proxy/origin/deadline.h"
#include "proxy/origin/feed.h"

namespace seawall::proxy {

/// One connection to a database's change log: what differs between databases. After any error it
/// is thrown away. One thread uses it.
class ChangeLog {
 public:
  /// A place in the log. Later ones are larger.
  using Position = uint64_t;
  /// What `count_visible` knows a transaction by.
  using Mark = uint64_t;

  struct Piece {
    std::vector<RowChange> changes;
    Mark mark = 0;
    /// Whether the server sent anything at all.
    bool heard = false;
  };

  virtual ~ChangeLog() = default;

  /// Checks the database's settings and starts to follow. Says whether there is a gap.
  virtual Result<bool> open(const Deadline& deadline) = 0;
  /// Waits for the next message, for a small fraction of a second unless the server is stuck.
  virtual Result<Piece> read(const Deadline& deadline) = 0;
  /// All that was committed before this has been returned by `read`.
  virtual Position reached() const = 0;
  /// All that is committed now lies before this.
  virtual Result<Position> end(const Deadline& deadline) = 0;
  /// How many of `marks`, from the front, a new SELECT sees.
  virtual Result<size_t> count_visible(const std::deque<Mark>& marks, const Deadline& deadline) = 0;
  /// Lets the server drop the log before `applied`, and has it say how far it has sent.
  virtual Status acknowledge(Position applied) = 0;
};

std::unique_ptr<ChangeLog> postgres_log(const std::string& url, const FeedOptions& options);
std::unique_ptr<ChangeLog> mysql_log(const std::string& url, const FeedOptions& options);

}  // namespace seawall::proxy
