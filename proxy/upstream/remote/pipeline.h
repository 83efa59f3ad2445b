#pragma once

#include "proxy/upstream/remote/call.h"
#include "proxy/upstream/remote/effects.h"
#include "wire/session/client.h"

namespace seawall::proxy::remote {

/// One client's calls, in the order of its requests, until each is answered.
///
/// Calls on one link run in the order in which they were sent, and usually that is all it takes.
/// When a call cannot be sent, comes back, or needs another link than those before it, it is parked
/// instead, and `pump` sends each parked call once nothing earlier on its slot could run after it.
/// Only reads pass reads. A call keeps its bytes, for it may have to be sent again.
class Pipeline {
 public:
  /// Without a `client`, it makes the gateway's own calls, which all have a job.
  Pipeline(Lane& lane, const Effects& effects, std::shared_ptr<Client> client);

  Lane& lane() const { return lane_; }
  const Effects& effects() const { return effects_; }
  Client& client() const { return *client_; }
  bool empty() const { return calls_.empty(); }

  /// Sends a client's request, whose reply goes straight to the client.
  void forward(const Request& request, Errand errand) {
    Call& call = add(request, errand);
    call.ticket = client_->defer();
    launch(call, request.args);
  }
  /// The same in two steps, between which the call may be changed and must be given a job or a
  /// ticket. Nothing is answered from within them.
  Call& add(const Request& request, Errand errand);
  void launch(Call& call, Args words = {});
  /// `bytes` are several commands, of which only the last one's reply counts, and their effects
  /// are the caller's to report.
  Call& add_sequence(std::string_view bytes, uint32_t commands, Errand errand, uint16_t slot);
  void ask(const Request& request, Errand errand, std::shared_ptr<Job> job);
  void ask(std::initializer_list<std::string_view> words, Errand errand, Done done);

  /// Reserves the place of the running request's reply, and returns what fills it.
  Done defer();
  /// For a job that has just got the reply to a `guarded` read.
  void review(wire::Ticket ticket, const Errand& errand, Args words, std::string_view reply,
              bool key_exists);

  /// For a job: the words of the call that has just been answered.
  Args answered_words() { return words_of(calls_[finishing_]); }

  /// For after a request: `blocked` while the client has as much under way as it may have.
  Progress pace() {
    const bool full = calls_.size() >= window_ || bytes_.size() > most_bytes;
    return full ? wait(Progress::blocked, std::min<size_t>(window_, calls_.size()) / 2)
                : Progress::done;
  }
  /// Returns `how`, and resumes the client when at most `calls` are left.
  Progress wait(Progress how, size_t calls = 0) {
    resume_below_ = calls + 1;
    return how;
  }

  /// Whether the watched keys' link is still the one that WATCH ran on.
  bool watch_holds() const { return watch_ && watch_->serial() == watch_serial_; }
  void unwatch();
  /// A client's own link is about to go.
  void forget(const Link& link) { watch_ = watch_ == &link ? nullptr : watch_; }
  /// If set, it gives the link for all calls to a station; null while there is none.
  std::function<Link*(Station&)> own_link;
  /// The call in which the client is blocked; null if it is not.
  const Call* blocked_call() const;

  /// The client has left. Its writes are still sent.
  void close();
  bool can_be_destroyed() const { return empty() && !is_due && !is_waiting; }
  /// Gives back the memory of a pipeline that has been idle since the last call.
  void trim();

  /// For its lane and its links.
  void pump();
  void on_reply(uint64_t number, std::string_view reply);
  void on_preamble(uint64_t number, std::string_view reply);
  void on_lost(uint64_t number, bool was_written, std::string_view cause);
  bool is_due = false;
  bool is_waiting = false;

 private:
  /// The window starts small and grows with each small reply, so that little of a client's can be
  /// ahead of others on a link, or arrive after the client has stopped reading.
  static constexpr uint32_t first_window = 16;
  static constexpr uint32_t widest_window = 256;
  static constexpr size_t reply_bytes_a_window = size_t{1} << 20;
  static constexpr size_t most_bytes = size_t{2} << 20;

  static constexpr uint64_t broken_watch = UINT64_MAX;

  class Ahead;

  Call& push(const wire::Command& command, Errand errand, size_t size);
  void locate(Call& call, Args words) const;
  Link* replica_for(const Call& call, Args words);
  void send(uint64_t number, Link& link);
  uint32_t send_preambles(Call& call, Link& link);
  void land(Call& call);
  void keep_watch(Call& call);
  /// `source` has the reply in its input.
  void finish(uint64_t number, std::string_view reply, wire::Outbound* source = nullptr);
  void pass_on(wire::Ticket ticket, std::string_view reply, wire::Outbound* source);
  void retire();
  std::string_view bytes_of(const Call& call) const {
    return {bytes_.view().data() + (call.start - bytes_start_), call.size};
  }
  /// Valid until the next such call.
  Args words_of(const Call& call);
  void announce_writes_behind();

  /// These are in pipeline_parking.cpp.
  void park(Call& call, Call::State state = Call::State::parked);
  void try_to_send(uint64_t number, const Ahead& ahead);
  Link* link_for(Call& call, Station& station);
  void give_up(uint64_t number, std::string_view reply);
  void return_link(Call& call);
  bool is_congested() const;

  /// These are in pipeline_retries.cpp. Each says whether the call is to be sent again.
  bool retries(uint64_t number, std::string_view reply);
  bool retries_after_error(Call& call, std::string_view error);
  bool retries_behind_refused(uint64_t number);
  bool follow(Call& call, std::string_view redirection);
  bool hold(Call& call, std::string objection);

  wire::Ring<Call> calls_;
  wire::Buffer bytes_;
  uint64_t bytes_start_ = 0;
  Lane& lane_;
  std::shared_ptr<Client> client_;
  const Effects& effects_;
  /// The lane's epoch when the first of the calls was made; 0 once they may be on several links.
  uint64_t epoch_ = 0;
  uint32_t window_ = first_window;
  uint32_t parked_ = 0;
  uint32_t delicate_ = 0;
  uint32_t delicate_writes_ = 0;
  size_t resume_below_ = 0;
  /// One more than the number of the last write.
  uint64_t writes_end_ = 0;
  uint64_t finishing_ = 0;
  uint64_t calls_at_trim_ = 0;
  Link* watch_ = nullptr;
  uint64_t watch_serial_ = 0;
  Views words_;
  std::vector<Found> found_;
};

}  // namespace seawall::proxy::remote
