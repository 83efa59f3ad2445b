#pragma once

#include "proxy/upstream/remote/lane.h"
#include "wire/session/reply_queue.h"

namespace seawall::proxy::remote {

/// What a call is like, and what it needs.
namespace trait {
enum : uint32_t {
  /// Later calls must see its effect, and earlier ones must not.
  writes = 1 << 0,
  /// Never sent again once it may have been applied.
  once = 1 << 1,
  /// Its keys are reported to Effects.
  changes = 1 << 2,
  /// It is ordered with the calls on every slot.
  wide = 1 << 3,
  /// A node may turn it down and yet run the calls behind it: it has several keys, in a cluster.
  fragile = 1 << 4,
  /// It needs a link to itself.
  borrows = 1 << 5,
  /// That link is closed afterwards.
  spends = 1 << 6,
  /// That link is kept, with its watched keys, until a call that `ends_watch`.
  watches = 1 << 7,
  ends_watch = 1 << 8,
  /// It may leave its link in another database.
  selects = 1 << 9,
  may_use_replica = 1 << 10,
  on_replica = 1 << 11,
  /// A read under a rule. The guard reviews its misses, or else every reply.
  guarded = 1 << 12,
  hits_reviewed = 1 << 13,
  /// Its reply does not tell a missing key from a missing field, so EXISTS goes first.
  asks_existence = 1 << 14,
  /// The client has sent CLIENT CACHING for it.
  caching_yes = 1 << 15,
  caching_no = 1 << 16,
  redirected = 1 << 17,
  /// It is a WAIT, whose count means nothing if the write before it was refused.
  needs_preambles = 1 << 18,
  /// The WriteMarks know that it is under way. A reload may bring them in after it began.
  marked = 1 << 19,

  /// While such a call is under way, its link alone does not keep later ones behind it.
  delicate = wide | fragile | borrows | on_replica | redirected,
};
}  // namespace trait

/// The traits that follow from a command's row.
uint32_t traits_of(const wire::Command& command);
/// The further traits of a read whose misses matter.
inline uint32_t traits_of(ReadKind kind) {
  return kind == ReadKind::hget || kind == ReadKind::hmget ? uint32_t{trait::asks_existence} : 0;
}

/// How a request is to be run.
struct Errand {
  uint32_t db = 0;
  Protocol protocol = Protocol::resp2;
  ReadKind read = ReadKind::get;
  uint32_t traits = 0;

  Errand with(uint32_t more) const { return {db, protocol, read, traits | more}; }
  bool is(uint32_t any_trait) const { return (traits & any_trait) != 0; }
};

/// Takes the replies of calls that do not go straight to a client.
class Job {
 public:
  virtual ~Job() = default;
  /// `key_exists` is for a call that `asks_existence`.
  virtual void take(size_t part, std::string_view reply, bool key_exists) = 0;
};

using Done = std::function<void(std::string_view reply)>;

/// A job of one call, for `done(reply, key_exists)` or `done(reply)`.
template <class Function>
std::shared_ptr<Job> job_of(Function done) {
  struct One final : Job {
    explicit One(Function function) : done(std::move(function)) {}
    void take(size_t /*part*/, std::string_view reply, bool key_exists) override {
      if constexpr (std::invocable<Function, std::string_view, bool>) {
        done(reply, key_exists);
      } else {
        done(reply);
      }
    }
    Function done;
  };
  return std::make_shared<One>(std::move(done));
}

/// One request on its way to a node and back.
struct Call : Errand {
  enum class State : uint8_t {
    /// It waits for a link, or for its turn.
    parked,
    /// The same, after a node has turned it down while later calls may have got through.
    refused,
    sent,
    done,
  };

  /// What few calls need.
  struct Rest {
    /// The error that it gets if it cannot be sent in time.
    std::string objection;
    /// Where ASK has sent it.
    std::optional<Address> asked;
    /// The link that it has borrowed, and the one that has turned it down.
    Link* borrowed = nullptr;
    const Link* refused_by = nullptr;
    wire::Clock::time_point not_before;
    /// How long it may block.
    Millis blocks{};
    /// How many commands its bytes have before the one whose reply counts.
    uint32_t preambles = 0;
    uint32_t redirections = 0;
  };

  Rest& rest() { return more ? *more : *(more = std::make_unique<Rest>()); }

  State state = State::done;
  bool key_exists = false;
  uint16_t slot = 0;
  const wire::Command* command = nullptr;
  /// Where its bytes start, among all that its pipeline has had.
  uint64_t start = 0;
  uint64_t size = 0;
  wire::Clock::time_point made;
  Link* link = nullptr;
  /// Its place among the client's replies; or, with a job, which part of that it is.
  wire::Ticket ticket = 0;
  std::shared_ptr<Job> job;
  std::unique_ptr<Rest> more;
};

/// Whether any of the keys in the reply to a `guarded` call may be missing.
inline bool may_miss(std::string_view reply, const wire::Outbound& source) {
  const bool is_aggregate = reply[0] == '*' || reply[0] == '%';
  return source.reply_has_null() || (is_aggregate ? reply[1] == '0' : reply[0] != '$');
}

/// Whether a reply is nil, or an aggregate of nothing else.
bool has_only_nils(std::string_view reply);
/// Whether a read has failed for want of a node, rather than being refused by one.
bool is_outage(std::string_view reply);
/// One Found a key of `read`, from its reply. In an outage they point into `miss`.
void find_keys(const Read& read, std::string_view reply, bool key_exists, std::string& miss,
               std::vector<Found>& found);

}  // namespace seawall::proxy::remote
