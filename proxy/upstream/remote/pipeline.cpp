// The way of a call that meets no trouble.

#include "proxy/upstream/remote/pipeline.h"

#include "proxy/guard/replies.h"
#include "wire/commands/keys.h"

namespace seawall::proxy::remote {
namespace {

constexpr size_t small_reply = 4096;

class TicketSlot final : public ReplySlot {
 public:
  enum class Fate : uint8_t { stands, replaced, held };

  TicketSlot(Client& client, wire::Ticket ticket) : client_(client), ticket_(ticket) {}

  void replace(std::string_view reply) override {
    fate = Fate::replaced;
    client_.complete(ticket_, reply);
  }
  Answer hold() override {
    fate = Fate::held;
    return [client = client_.shared_from_this(), ticket = ticket_](std::string_view reply) {
      client->complete(ticket, reply);
    };
  }

  Fate fate = Fate::stands;

 private:
  Client& client_;
  wire::Ticket ticket_;
};

}  // namespace

Pipeline::Pipeline(Lane& lane, const Effects& effects, std::shared_ptr<Client> client)
    : lane_(lane), client_(std::move(client)), effects_(effects) {}

inline Call& Pipeline::push(const wire::Command& command, Errand errand, size_t size) {
  if (calls_.empty()) {
    epoch_ = lane_.epoch();
  } else if (calls_.back().db != errand.db || calls_.back().protocol != errand.protocol) {
    epoch_ = 0;
  }
  Call& call = calls_.push();
  static_cast<Errand&>(call) = errand;
  call.key_exists = false;
  call.slot = 0;
  call.command = &command;
  call.start = bytes_start_ + bytes_.size() - size;
  call.size = size;
  call.made = lane_.loop().now();
  if (errand.is(trait::writes)) writes_end_ = calls_.end_number();
  if (client_ && !errand.is(trait::borrows)) client_->calls_made = calls_.end_number();
  return call;
}

Call& Pipeline::add(const Request& request, Errand errand) {
  const size_t before = bytes_.size();
  request.raw.empty() ? wire::Reply(bytes_, Protocol::resp2).bulks(request.args)
                      : bytes_.append(request.raw);
  Call& call = push(*request.command, errand, bytes_.size() - before);
  if (lane_.shared().cluster) locate(call, request.args);
  if (call.is(trait::changes) && effects_.wanted()) {
    if (lane_.shared().marks) call.traits |= trait::marked;
    effects_.begin(client_.get(), call.db, request);
  }
  return call;
}

Call& Pipeline::add_sequence(std::string_view bytes, uint32_t commands, Errand errand,
                             uint16_t slot) {
  bytes_.append(bytes);
  errand.traits &= ~trait::changes;
  Call& call = push(wire::all_commands()[wire::unknown_command_id], errand, bytes.size());
  call.slot = slot;
  call.rest().preambles = commands - 1;
  return call;
}

void Pipeline::locate(Call& call, Args words) const {
  if (call.command->has_single_key()) {
    call.slot = wire::slot_of(words[1]);
    return;
  }
  size_t keys = 0;
  call.slot = any_slot;
  wire::for_each_key(*call.command, words, [&](size_t index, uint16_t /*use*/) {
    if (keys++ == 0) call.slot = wire::slot_of(words[index]);
  });
  if (keys != 1) call.traits |= keys == 0 ? trait::wide : trait::fragile;
}

void Pipeline::launch(Call& call, Args words) {
  const uint64_t number = calls_.end_number() - 1;
  if (call.is(trait::may_use_replica) && lane_.shared().uses_replicas) [[unlikely]] {
    if (Link* const replica = replica_for(call, words)) {
      call.traits |= trait::on_replica;
      return send(number, *replica);
    }
  }
  const bool in_order = parked_ == 0 && epoch_ == lane_.epoch() &&
                        (call.is(trait::writes) ? delicate_ : delicate_writes_) == 0 &&
                        !call.is(trait::wide | trait::borrows) && !own_link;
  if (Station* const station = lane_.primary(call.slot); in_order && station) [[likely]] {
    Link& link = lane_.shared_link(*station, Link::Use::shared, call.protocol, call.db);
    if (link.usable()) [[likely]]
      return send(number, link);
  }
  park(call);
}

Link* Pipeline::replica_for(const Call& call, Args words) {
  if (!client_ || own_link || client_->activity.watching || call.is(trait::borrows)) return nullptr;
  Shared& shared = lane_.shared();
  uint32_t round = 1;
  wire::for_each_key(*call.command, words, [&](size_t index, uint16_t /*use*/) {
    const RuleConfig* const rule = shared.rule_for(call.db, words[index]);
    const bool wanted = rule && rule->read_from_replicas ? *rule->read_from_replicas
                                                         : shared.config.read_from_replicas;
    round = std::max(
        round, wanted ? shared.marks->round_needed(shared.marks->of(words[index])) : UINT32_MAX);
  });
  return lane_.replica_link(call.slot, round, call.protocol, call.db);
}

void Pipeline::ask(const Request& request, Errand errand, std::shared_ptr<Job> job) {
  Call& call = add(request, errand);
  call.job = std::move(job);
  launch(call, request.args);
}

void Pipeline::ask(std::initializer_list<std::string_view> words, Errand errand, Done done) {
  const Request request = Request::of(words);
  ask(request, errand.with(traits_of(*request.command)), job_of(std::move(done)));
}

Done Pipeline::defer() {
  return [client = client_.get(), ticket = client_->defer()](std::string_view reply) {
    if (!client->closed()) client->complete(ticket, reply);
  };
}

void Pipeline::send(uint64_t number, Link& link) {
  Call& call = calls_[number];
  call.state = Call::State::sent;
  call.link = &link;
  uint32_t preambles = 0;
  if (call.more || call.is(trait::asks_existence | trait::caching_yes | trait::caching_no)) {
    preambles = send_preambles(call, link);
  }
  if (call.is(trait::delicate)) {
    ++delicate_;
    delicate_writes_ += call.is(trait::writes);
  }
  link.out().send_bytes(bytes_of(call));
  link.expect(this, number, preambles);
}

uint32_t Pipeline::send_preambles(Call& call, Link& link) {
  uint32_t count = call.more ? call.more->preambles : 0;
  const auto say = [&](std::initializer_list<std::string_view> words) {
    link.out().send(words);
    ++count;
  };
  if (call.more) call.more->objection.clear();
  const bool asked = call.more && call.more->asked;
  if (call.is(trait::asks_existence)) {
    if (asked) say({"ASKING"});
    say({"EXISTS", words_of(call)[1]});
  }
  if (call.is(trait::caching_yes | trait::caching_no)) {
    say({"CLIENT", "CACHING", call.is(trait::caching_yes) ? "YES" : "NO"});
  }
  if (asked) say({"ASKING"});
  return count;
}

void Pipeline::on_preamble(uint64_t number, std::string_view reply) {
  Call& call = calls_[number];
  if (reply[0] == ':') call.key_exists = reply[1] != '0';
  if (is_error_reply(reply) && call.rest().objection.empty()) call.rest().objection = reply;
}

void Pipeline::land(Call& call) {
  if (!call.is(trait::delicate)) return;
  --delicate_;
  delicate_writes_ -= call.is(trait::writes);
}

void Pipeline::on_reply(uint64_t number, std::string_view reply) {
  Call& call = calls_[number];
  wire::Outbound& source = call.link->out();
  land(call);
  if (reply.size() <= small_reply) [[likely]] {
    window_ += window_ < widest_window;
  } else {
    window_ = std::clamp<size_t>(reply_bytes_a_window / reply.size(), 2, window_ + 1);
  }
  if (is_error_reply(reply) || call.is(trait::on_replica) || parked_ > 0 ||
      reply.size() > small_reply) [[unlikely]] {
    if (retries(number, reply)) return;
  }
  if (call.is(trait::watches | trait::needs_preambles) && !is_error_reply(reply)) [[unlikely]] {
    if (call.is(trait::watches)) {
      keep_watch(call);
    } else if (const std::string& refusal = call.rest().objection; !refusal.empty()) {
      return finish(number, unavailable_reply(
                                fmt::format("the node refused the write that WAIT begins with: {}",
                                            refusal.substr(1, refusal.find_first_of(" \r") - 1))));
    }
  }
  finish(number, reply, &source);
}

void Pipeline::keep_watch(Call& call) {
  if (!watch_ && !client_->activity.watching) {
    watch_ = call.link;
    watch_serial_ = watch_->serial();
    call.rest().borrowed = nullptr;
  } else if (watch_ != call.link) {
    watch_serial_ = broken_watch;
    call.traits |= trait::spends;
  }
}

void Pipeline::finish(uint64_t number, std::string_view reply, wire::Outbound* source) {
  Call& call = calls_[number];
  call.state = Call::State::done;
  finishing_ = number;
  if (call.more) [[unlikely]] {
    // A backend that does not know the command has kept no state for it.
    if (reply.starts_with("-ERR unknown")) call.traits &= ~trait::spends;
    return_link(call);
    call.more.reset();
  }
  if (call.is(trait::changes) && effects_.wanted()) {
    effects_.end(client_.get(), call.db, {.command = call.command, .args = words_of(call)}, reply,
                 call.is(trait::marked));
  }
  // The gateway's own calls may have grown the ring meanwhile.
  if (Call& done = calls_[number]; done.job) {
    std::exchange(done.job, nullptr)->take(done.ticket, reply, done.key_exists);
  } else if (done.is(trait::guarded) &&
             (done.is(trait::hits_reviewed) || !source || may_miss(reply, *source))) {
    review(done.ticket, done, words_of(done), reply, done.key_exists);
  } else if (!client_->closed()) {
    pass_on(done.ticket, reply, source);
  }
  retire();
}

inline void Pipeline::pass_on(wire::Ticket ticket, std::string_view reply, wire::Outbound* source) {
  if (reply.size() > small_reply && source && client_->output().is_next(ticket)) [[unlikely]] {
    if (auto lent = source->lend(reply)) {
      client_->output().borrow(std::move(lent), std::exchange(reply, {}).size());
    }
  }
  client_->complete(ticket, reply);
}

void Pipeline::retire() {
  while (!calls_.empty() && calls_.front().state == Call::State::done) calls_.pop();
  if (client_) client_->calls_answered = calls_.front_number();
  const size_t used = calls_.empty() ? bytes_.size() : calls_.front().start - bytes_start_;
  if (calls_.empty() || (used > small_reply && 2 * used > bytes_.size())) {
    bytes_.drop_front(used);
    bytes_start_ += used;
  }
  if (calls_.size() < resume_below_) {
    resume_below_ = 0;
    client_->resume();
  }
  if (parked_ > 0) lane_.pump_soon(*this);
}

void Pipeline::review(wire::Ticket ticket, const Errand& errand, Args words, std::string_view reply,
                      bool key_exists) {
  if (client_->closed()) return;
  const Read read{errand.read, static_cast<int>(errand.db), errand.protocol, words};
  TicketSlot slot(*client_, ticket);
  // Only under a rule is a miss always safe.
  const bool outage =
      is_outage(reply) && std::all_of(read.keys().begin(), read.keys().end(), [&](auto key) {
        return lane_.shared().rule_for(errand.db, key) != nullptr;
      });
  std::string miss;
  std::string misses_only;
  if (outage || !is_error_reply(reply)) {
    find_keys(read, reply, key_exists, miss, found_);
    if (outage) {
      if (read.kind == ReadKind::mget) misses_only = fmt::format("*{}\r\n", found_.size());
      for (const Found& one : found_) misses_only += one.reply;
      reply = misses_only;
    }
    const bool misses =
        std::any_of(found_.begin(), found_.end(), [](const Found& one) { return one.missing; });
    if (misses || errand.is(trait::hits_reviewed)) {
      lane_.shared().observer->review(*client_, read, found_, slot);
    }
  }
  if (slot.fate == TicketSlot::Fate::stands) client_->complete(ticket, reply);
  if (slot.fate == TicketSlot::Fate::held) announce_writes_behind();
}

void Pipeline::announce_writes_behind() {
  for (uint64_t number = finishing_ + 1; number < writes_end_; ++number) {
    const Call& call = calls_[number];
    if (!call.is(trait::writes)) continue;
    for (std::string_view bytes = bytes_of(call); !bytes.empty();) {
      take_words(bytes, words_);
      lane_.shared().observer->sent_behind(*client_, static_cast<int>(call.db),
                                           Request::of(words_));
    }
  }
}

Args Pipeline::words_of(const Call& call) {
  std::string_view bytes = bytes_of(call);
  take_words(bytes, words_);
  return words_;
}

void Pipeline::trim() {
  if (std::exchange(calls_at_trim_, calls_.end_number()) != calls_.end_number() || !empty()) return;
  calls_.trim();
  bytes_ = wire::Buffer();
  words_ = Views();
  found_ = std::vector<Found>();
  window_ = first_window;
}

}  // namespace seawall::proxy::remote
