// Calls that wait: for a link, or for the calls before them.

#include <boost/unordered/unordered_flat_map.hpp>

#include "proxy/upstream/remote/pipeline.h"

namespace seawall::proxy::remote {
namespace {

/// With this many bytes of replies unread by the client, large replies to reads are not kept.
constexpr size_t congested_output = size_t{64} << 20;

/// Some unanswered calls, as far as it matters to a later one.
class Earlier {
 public:
  void add(const Call& call) {
    const bool settled = call.state == Call::State::sent &&
                         !call.is(trait::fragile | trait::on_replica | trait::redirected);
    (call.is(trait::writes) ? writes_ : reads_).add(settled ? call.link : nullptr);
  }
  /// `link` is null for a call that has yet to borrow one.
  bool let_pass(const Call& call, const Link* link) const {
    return writes_.all_on(link) && (!call.is(trait::writes) || reads_.all_on(link));
  }

 private:
  struct Where {
    void add(const Link* on) { link = !std::exchange(any, true) || link == on ? on : nullptr; }
    bool all_on(const Link* on) const { return !any || (link && link == on); }
    bool any = false;
    const Link* link = nullptr;
  };

  Where reads_;
  Where writes_;
};

}  // namespace

/// The unanswered calls before the one that `pump` has come to.
class Pipeline::Ahead {
 public:
  /// The parts of one job need not wait for each other.
  void come_to(const Call& call) {
    if (call.job && call.job.get() == job_) return;
    job_ = call.job.get();
    before_job_ = all_;
  }
  void add(const Call& call) {
    all_.add(call);
    (call.is(trait::wide) ? wide_ : by_slot_[call.slot]).add(call);
    sent += call.state == Call::State::sent;
  }
  bool let_pass(const Call& call, const Link* link) const {
    if (call.is(trait::wide)) return before_job_.let_pass(call, link);
    const auto same_slot = by_slot_.find(call.slot);
    return wide_.let_pass(call, link) &&
           (same_slot == by_slot_.end() || same_slot->second.let_pass(call, link));
  }

  size_t sent = 0;
  /// The links that owe the pipeline a reply.
  std::vector<const Link*> owing;

 private:
  Earlier all_;
  Earlier before_job_;
  Earlier wide_;
  boost::unordered_flat_map<uint16_t, Earlier> by_slot_;
  const Job* job_ = nullptr;
};

void Pipeline::park(Call& call, Call::State state) {
  call.state = state;
  ++parked_;
  lane_.pump_soon(*this);
}

void Pipeline::pump() {
  Ahead ahead;
  for (uint64_t number = calls_.front_number(); number < calls_.end_number(); ++number) {
    const Call& call = calls_[number];
    if (call.state != Call::State::sent) continue;
    if (std::count(ahead.owing.begin(), ahead.owing.end(), call.link) == 0) {
      ahead.owing.push_back(call.link);
    }
  }
  for (uint64_t number = calls_.front_number(); number < calls_.end_number() && parked_ > 0;
       number = std::max(number + 1, calls_.front_number())) {
    if (calls_[number].state == Call::State::done) continue;
    ahead.come_to(calls_[number]);
    if (calls_[number].state != Call::State::sent) try_to_send(number, ahead);
    if (number >= calls_.front_number() && calls_[number].state != Call::State::done) {
      ahead.add(calls_[number]);
    }
  }
  if (parked_ > 0) lane_.pump_later(*this);
}

void Pipeline::try_to_send(uint64_t number, const Ahead& ahead) {
  Call& call = calls_[number];
  const auto now = lane_.loop().now();
  if (client_ && client_->closed() && (!call.is(trait::writes) || call.is(trait::borrows))) {
    return give_up(number, unavailable_reply("the client has left"));
  }
  if (ahead.sent >= window_ || (!call.is(trait::writes) && is_congested())) {
    call.made = now;
    return;
  }
  const bool late = now >= call.made + lane_.shared().config.timeout;
  if (call.state == Call::State::refused) {
    // Only the replies behind the refusal tell whether the call has been overtaken.
    if (std::count(ahead.owing.begin(), ahead.owing.end(), call.rest().refused_by) > 0) return;
    if (late) return give_up(number, std::string(call.rest().objection));
    if (now < call.rest().not_before) return;
  }
  if (call.is(trait::borrows) && !ahead.let_pass(call, nullptr)) return;

  const bool asked = call.more && call.more->asked;
  Station* const station = asked ? lane_.station_at(*call.more->asked) : lane_.primary(call.slot);
  if (call.is(trait::ends_watch) &&
      !(watch_holds() && station && station->node == watch_->node())) {
    return give_up(number, call.protocol == Protocol::resp3 ? "_\r\n" : "*-1\r\n");
  }
  Link* const link = station ? link_for(call, *station) : nullptr;
  if (!link || !link->usable()) {
    lane_.shared().topology_in_doubt = true;
    if (!late) return;
    return give_up(number, unavailable_reply(link      ? std::string_view(link->trouble())
                                             : station ? Loan::exhausted
                                                       : "no primary is known"));
  }
  if (!ahead.let_pass(call, link)) return;

  if (call.is(trait::borrows) || own_link) {
    link->switch_to(call.protocol, call.db);
    link->allow(call.rest().blocks);
    if (call.is(trait::selects)) link->forget_db();
  }
  // EXEC ends the watch even if it is turned down, so it cannot be tried again.
  if (call.is(trait::ends_watch)) watch_serial_ = broken_watch;
  --parked_;
  send(number, *link);
}

Link* Pipeline::link_for(Call& call, Station& station) {
  if (call.is(trait::watches | trait::ends_watch) && watch_ && watch_->node() == station.node) {
    return watch_;
  }
  if (own_link && !call.is(trait::spends)) return own_link(station);
  if (!call.is(trait::borrows)) {
    return &lane_.shared_link(station, Link::Use::shared, call.protocol, call.db);
  }
  Link*& borrowed = call.rest().borrowed;
  if (borrowed && borrowed->node() != station.node) return_link(call);
  if (!borrowed) borrowed = lane_.borrow(station, call.protocol, call.db);
  return borrowed;
}

void Pipeline::return_link(Call& call) {
  Link* const link = call.more ? std::exchange(call.more->borrowed, nullptr) : nullptr;
  if (!link) return;
  link->spent = call.is(trait::spends | trait::selects);
  lane_.give_back(*link);
}

void Pipeline::give_up(uint64_t number, std::string_view reply) {
  --parked_;
  finish(number, reply);
}

bool Pipeline::is_congested() const {
  return client_ && !client_->closed() && client_->output().size() > congested_output &&
         !client_->output().sendable().empty();
}

void Pipeline::unwatch() {
  Link* const link = std::exchange(watch_, nullptr);
  if (!link) return;
  link->prepare({"UNWATCH"});
  if (!link->on_push) lane_.give_back(*link);
}

const Call* Pipeline::blocked_call() const {
  if (empty() || calls_.back().state != Call::State::sent) return nullptr;
  const Call& call = calls_.back();
  return call.more && call.more->blocks > Millis() ? &call : nullptr;
}

void Pipeline::close() {
  resume_below_ = 0;
  // A node unblocks a connection that closes, and so gives it no later element.
  for (uint64_t number = calls_.front_number(); number < calls_.end_number();
       number = std::max(number + 1, calls_.front_number())) {
    const Call& call = calls_[number];
    if (call.state == Call::State::sent && call.more && call.more->blocks > Millis()) {
      call.link->drop("its client has left");
    }
  }
  if (parked_ > 0) lane_.pump_soon(*this);
}

}  // namespace seawall::proxy::remote
