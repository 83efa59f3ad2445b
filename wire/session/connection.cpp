#include "wire/session/connection.h"

#include <bit>

#include "wire/headroom.h"
#include "wire/log.h"
#include "wire/session/admission.h"
#include "wire/session/lane.h"

namespace seawall::wire {
namespace {

constexpr size_t smallest_input = 1024;
/// Reads grow to this by themselves; only a larger request or a backlog takes the buffer further.
constexpr size_t largest_read = 64 * 1024;
/// This much output is sent without waiting for the end of the batch.
constexpr size_t output_block = 256 * 1024;
/// After this many batches, or this long, the loop's other clients get a turn.
constexpr int batches_a_turn = 32;
constexpr std::chrono::milliseconds longest_turn{10};
/// Under a cap on memory, the margin has room for buffers of this size.
constexpr size_t uncounted_bytes = 1024;
/// Less than this is not worth a write of its own while the rest of the batch is on its way.
constexpr size_t worth_a_write = 32 * 1024;
constexpr std::string_view no_memory = "the process has no memory left for it";

/// A word costs more than its bytes wherever a request is copied, routed or logged.
bool has_room_to_run(std::span<const Request> requests) {
  constexpr size_t bytes_a_word = 64;
  constexpr size_t few_words = 4096;
  size_t words = 0;
  for (const Request& request : requests) words += request.args.size();
  return words <= few_words || has_headroom(words * bytes_a_word, Claim::buffer);
}

}  // namespace

Connection::Connection(Server& server, Server::Lane& lane, int descriptor, Endpoints endpoints)
    : Client(server, lane.loop, std::move(endpoints)),
      lane_(lane),
      service_(server.service()),
      socket_(lane.loop, descriptor,
              this->endpoints().is_tls ? server.accepting_tls.get() : nullptr),
      wanted_input_capacity_(smallest_input) {}

void Connection::start() {
  lane_.connections.insert(this);
  server().clients().add(id(), shared_from_this());
  read_more();
}

void Connection::on_read(Socket::Read result, size_t bytes) {
  reading_ = false;
  if (result == Socket::Read::failed) return close(socket_.tls_failure());
  if (result == Socket::Read::end) input_ended_ = true;
  if (bytes > 0) {
    input_.commit(bytes);
    input_peak_ = std::max(input_peak_, backlog().size());
    activity.input_bytes = backlog().size();
    read_filled_input_ = input_.size() == input_.capacity();
    if (read_filled_input_ && wanted_input_capacity_ < largest_read) wanted_input_capacity_ *= 2;
    lane_.bytes_in += bytes;
    starved_ = false;
    return lane_.run_soon(self());
  }
  advance();
}

void Connection::on_writable() {
  awaiting_writable_ = false;
  loop().refresh_time();
  advance();
}

void Connection::resume() {
  progress_ = Progress::done;
  advance_soon();
}

// It leaves the list now, so that whoever hears that it has quit no longer finds it there.
void Connection::close_after_replies() {
  quitting_ = true;
  server().clients().remove(id());
}

void Connection::advance_soon() {
  if (std::exchange(advance_posted_, true)) return;
  loop().post([self = self()] {
    self->advance_posted_ = false;
    self->advance();
  });
}

void Connection::output_grew() {
  if (running_ || closed()) return;
  if (output_.fresh() >= output_block) flush();
  if (!std::exchange(flush_posted_, true)) lane_.flush_soon(self());
}

void Connection::flush_deferred() {
  flush_posted_ = false;
  if (running_ || closed()) return;
  flush();
  if (!starved_ || quitting_ || input_ended_) advance_soon();
}

void Connection::stop_gathering(uint64_t calls) {
  // Even if they are answered: the last reply may be held by the service, and has sent nothing.
  if (calls != awaited_calls_) return;
  awaited_calls_ = 0;
  output_grew();
}

void Connection::deliver_pushes() {
  if (running_ || closed()) return;
  take_pushes();
  flush();
}

void Connection::advance() {
  run();
  settle();
}

void Connection::settle() {
  // A busy script polls the loop, so an event can come while this connection runs a request.
  if (running_ || closed()) return;
  flush();
  if (closed()) return;
  // Like Redis, take the end of input from a blocked client as a hang-up.
  if (input_ended_ && progress_ == Progress::blocked && activity.blocked) return close({});
  if (quitting_ || (input_ended_ && starved_)) {
    if (output_.size() == 0 && output_.reserved() == 0 && progress_ == Progress::done) close({});
    return;
  }
  if (may_start()) return advance_soon();
  read_more();
}

bool Connection::output_full() const {
  return output_.size() >= (authenticated() ? Settings::pause_output : Settings::max_before_login);
}

bool Connection::may_run() const {
  return progress_ == Progress::done && !quitting_ && !closed() && !output_full() &&
         output_.reserved() < Settings::max_deferred;
}

void Connection::look_ahead() {
  activity.last_active = loop().now();
  if (!batch_ && !running_ && may_start()) parse_batch();
}

void Connection::prefetch(int step) {
  if (batch_ && authenticated()) service_.prefetch(*this, batch_->requests(), step);
}

void Connection::parse_batch() try {
  batch_ = lane_.take_batch();
  const auto outcome =
      parser_.parse(backlog(), {server().settings().max_bulk, authenticated()}, *batch_);
  consumed_ += outcome.skipped;
  starved_ = batch_->requests().empty() && outcome.skipped == 0;
  if (!outcome.error.empty()) {
    reply().error("ERR Protocol error: " + outcome.error);
    quitting_ = true;
  }
  if (memory_is_capped && !has_room_to_run(batch_->requests())) return close(no_memory);
  if (authenticated()) service_.prepare(*this, batch_->requests());
} catch (const std::bad_alloc&) {
  batch_ = std::make_unique<Batch>();
  close(no_memory);
}

void Connection::run() {
  if (running_ || (!batch_ && !may_start())) return;
  running_ = true;
  const bool was_answered = calls_answered >= calls_made && output_.size() == 0;
  const Clock::time_point turn_ends = loop().now() + longest_turn;
  for (int turn = 0; turn < batches_a_turn && !starved_ && may_run() && loop().now() < turn_ends;
       ++turn) {
    if (turn > 0) loop().refresh_time();
    if (!batch_) {
      parse_batch();
      for (int step = 0; step < Service::prefetch_steps; ++step) prefetch(step);
    }
    run_batch(turn_ends);
    lane_.give_back(std::move(batch_));
    starved_ = starved_ || backlog().empty();
  }
  if (batch_) lane_.give_back(std::move(batch_));
  if (was_answered) {
    awaited_calls_ = calls_made;
    gathering_ = false;
  }
  service_.end_batch(*this);
  take_pushes();
  running_ = false;
  if (release_after_running_) release();
}

void Connection::run_batch(Clock::time_point turn_ends) {
  if (closed()) return;
  Batch& batch = *batch_;
  const std::span<Request> requests = batch.requests();
  const size_t start = consumed_;
  for (size_t index = 0; index < requests.size(); ++index) {
    const Progress progress = dispatch(requests[index]);
    if (progress != Progress::done) progress_ = progress;
    if (progress == Progress::stalled) return;
    consumed_ = start + batch.end_of(index);
    if (replies != Replies::on && replies != Replies::off) [[unlikely]] {
      replies = replies == Replies::skip_next ? Replies::skip : Replies::on;
    }
    take_pushes();
    if (output_.tail().size() >= output_block) [[unlikely]]
      flush();
    if (!may_run() || loop().now() >= turn_ends) return;
  }
}

Progress Connection::dispatch(const Request& request) try {
  activity.last_command = request.command;
  if (!plainly_admitted(*this, request) && !admit(*this, request)) return Progress::done;
  return service_.execute(*this, request);
} catch (const std::bad_alloc&) {
  close(no_memory);
  return Progress::done;
}

// The replies to one batch may come from several shards, or some from the near cache at once.
bool Connection::gathers_replies() {
  if (calls_answered >= awaited_calls_) return false;
  if (output_.sendable().empty() || output_.size() >= worth_a_write) return false;
  if (!std::exchange(gathering_, true)) lane_.limit_gathering(self(), awaited_calls_);
  return true;
}

void Connection::flush() {
  if (output_.tail().size() > Reply::max_size) return close("one reply is larger than 1 GB");
  // Small buffers add up, over thousands of clients.
  const size_t unsent = output_.size();
  if (unsent > uncounted_bytes && !has_headroom(std::min(2 * unsent, output_block), Claim::buffer))
    return close(no_memory);
  check_output_limit();
  while (!awaiting_writable_ && output_holds_ == 0 && !closed() && !gathers_replies()) {
    const auto pieces = output_.gather(lane_.pieces);
    if (pieces.empty()) break;
    size_t offered = 0;
    for (const std::string_view piece : pieces) offered += piece.size();
    const std::optional<size_t> sent = socket_.write(pieces);
    if (!sent) return close({});
    lane_.bytes_out += *sent;
    output_.sent(*sent);
    if (*sent < offered) {
      awaiting_writable_ = true;
      socket_.await_writable(self());
    }
  }
  if (when_drained_ && output_.size() == 0) loop().post(std::exchange(when_drained_, nullptr));
  if (output_.fresh() >= output_block) output_.seal();
  activity.output_bytes = output_.size();
}

void Connection::check_output_limit() {
  const Settings& settings = server().settings();
  const OutputLimit& limit =
      activity.subscribed() ? settings.subscriber_output : settings.normal_output;
  const size_t size = output_.size();
  const bool pushed_to = activity.subscribed() || activity.monitoring || activity.tracking;
  const size_t hard = limit.hard > 0 ? limit.hard.get()
                      : pushed_to    ? settings.push_ceiling() + Reply::max_size / 4
                                     : SIZE_MAX;
  if (limit.soft == 0 || size < limit.soft) {
    over_soft_limit_.reset();
  } else if (!over_soft_limit_) {
    over_soft_limit_ = loop().now();
  }
  const std::chrono::seconds patience(limit.soft_seconds);
  if (size >= hard || (over_soft_limit_ && loop().now() - *over_soft_limit_ > patience)) {
    close(fmt::format("{} bytes of output wait for it, past client-output-buffer-limit", size));
  }
}

void Connection::read_more() try {
  const size_t waiting = backlog().size();
  activity.input_bytes = waiting;
  if (reading_ || input_ended_) return;
  const bool only_client_can_end_wait = activity.blocked || awaiting_writable_;
  if (!starved_ && !only_client_can_end_wait && waiting >= largest_read) return;
  const size_t limit = !authenticated() ? Settings::max_before_login
                       : starved_       ? server().settings().max_request.get()
                                        : Settings::max_backlog;
  if (waiting > limit) {
    return close(starved_ ? fmt::format("a request is larger than {} bytes", limit)
                          : fmt::format("it sent {} bytes of requests without waiting for or "
                                        "reading the replies before them",
                                        waiting));
  }
  if (consumed_ >= waiting) input_.drop_front(std::exchange(consumed_, 0));
  if (input_.size() == input_.capacity() && input_.size() >= wanted_input_capacity_) {
    input_.drop_front(std::exchange(consumed_, 0));
    // Growing copies, which needs the memory twice. A long backlog therefore gets all the room that
    // it may ever have; pages cost nothing until they are filled.
    const bool is_long = !starved_ && waiting > Settings::max_backlog / 16 && !memory_is_capped;
    wanted_input_capacity_ =
        std::min(is_long ? SIZE_MAX : waiting + std::max(waiting, smallest_input), limit + 1);
    // Whoever runs a request may copy it twice.
    const size_t needed = wanted_input_capacity_ + (starved_ ? 3 * waiting : 0);
    if (!has_headroom(needed, Claim::buffer)) return close(no_memory);
  }
  if (input_.capacity() != wanted_input_capacity_ && input_.size() < wanted_input_capacity_) {
    const bool grows = wanted_input_capacity_ > std::max(input_.capacity(), uncounted_bytes);
    if (grows && !has_headroom(wanted_input_capacity_, Claim::buffer)) return close(no_memory);
    input_.set_capacity(wanted_input_capacity_);
  }
  reading_ = true;
  socket_.read({input_.data() + input_.size(), input_.capacity() - input_.size()}, self());
} catch (const std::bad_alloc&) {
  reading_ = false;
  close(no_memory);
}

void Connection::sweep() {
  if (running_) return;
  const auto idle = loop().now() - activity.last_active.get();
  const std::chrono::seconds timeout(server().settings().idle_seconds);
  const bool waits = progress_ != Progress::done || output_.reserved() > 0 ||
                     activity.subscribed() || activity.monitoring || activity.role != Role::client;
  if (timeout.count() > 0 && idle > timeout && !waits) return close({});
  check_output_limit();
  const size_t used = std::max(std::exchange(input_peak_, 0), backlog().size());
  const size_t needed = std::max(used + 1, smallest_input);
  const bool is_idle = idle > std::chrono::seconds(1);
  if (is_idle || output_.tail().capacity() > 4 * output_block) output_.trim();
  if ((input_.capacity() > 4 * needed || (is_idle && socket_.holds_buffers())) && starved_) {
    wanted_input_capacity_ = std::bit_ceil(needed);
    socket_.interrupt();
  }
}

void Connection::close(std::string_view reason) {
  closed_ = true;
  if (std::exchange(socket_closed_, true)) return;
  if (!reason.empty())
    log::warning("closing client {} at {}: {}", id(), endpoints().remote, reason);
  socket_.close();
  lane_.connections.erase(this);
  --lane_.load;
  loop().post([self = self()] { self->release(); });
  server().clients().remove(id());
}

void Connection::release() {
  if (running_) {
    release_after_running_ = true;
    return;
  }
  service_.closed(*this);
  // Whoever still owes it a reply holds the client, but need not hold these.
  if (!reading_) input_ = Buffer();
  consumed_ = 0;
  while (!output_.sendable().empty()) output_.sent(output_.sendable().size());
  output_.trim();
}

}  // namespace seawall::wire
