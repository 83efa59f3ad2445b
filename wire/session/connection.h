#pragma once

#include <optional>

#include "wire/net/socket.h"
#include "wire/request_parser.h"
#include "wire/session/client.h"
#include "wire/session/server.h"

namespace seawall::wire {

/// A client on a socket: reads, parses and runs its requests, and sends its replies.
///
/// Clients write a whole pipeline before they read, so refusing input while replies pile up would
/// deadlock. A connection with too many replies waiting therefore stops running requests but goes
/// on reading them, up to `Settings::max_backlog`. Where the wait ends by itself (a stall, or its
/// turn being over) it stops reading instead, and lets TCP slow the client down.
class Connection final : public Client, public Socket::Observer {
 public:
  Connection(Server& server, Server::Lane& lane, int descriptor, Endpoints endpoints);

  void start();
  /// Once a second: applies timeouts, and gives back the buffers of an idle client.
  void sweep();
  void flush_deferred();
  /// Sends what it has kept back while it waited for this many calls to be answered.
  void stop_gathering(uint64_t calls);

  /// The steps by which a Lane serves new input: parse a batch, prefetch for it, run all that may
  /// run, then send and read on.
  void look_ahead();
  void prefetch(int step);
  size_t parsed_requests() const { return batch_ ? batch_->requests().size() : 0; }
  void run();
  void settle();

  int descriptor() const override { return socket_.descriptor(); }
  bool pipeline_continues() const override { return read_filled_input_ || !backlog().empty(); }
  void resume() override;
  void close_after_replies() override;
  void close(std::string_view reason) override;

 private:
  void on_read(Socket::Read result, size_t bytes) override;
  void on_writable() override;
  void output_grew() override;
  void output_released() override { advance_soon(); }
  void deliver_pushes() override;

  /// Does all that can be done now.
  void advance();
  void parse_batch();
  void run_batch(Clock::time_point turn_ends);
  Progress dispatch(const Request& request);
  bool may_run() const;
  bool may_start() const { return !starved_ && output_holds_ == 0 && may_run(); }
  bool gathers_replies();
  void flush();
  void check_output_limit();
  void read_more();
  void advance_soon();
  void release();

  std::string_view backlog() const { return input_.view().substr(consumed_); }
  bool output_full() const;
  std::shared_ptr<Connection> self() {
    return std::static_pointer_cast<Connection>(shared_from_this());
  }

  Server::Lane& lane_;
  Service& service_;
  Socket socket_;
  Buffer input_;
  size_t consumed_ = 0;
  RequestParser parser_;
  /// Parsed, and not yet run.
  std::unique_ptr<Batch> batch_;
  /// Anything but `done` lasts until `resume`.
  Progress progress_ = Progress::done;
  /// Whether the backlog has no whole request.
  bool starved_ = true;
  bool running_ = false;
  bool reading_ = false;
  bool read_filled_input_ = false;
  bool awaiting_writable_ = false;
  bool advance_posted_ = false;
  bool flush_posted_ = false;
  bool input_ended_ = false;
  bool quitting_ = false;
  bool socket_closed_ = false;
  bool release_after_running_ = false;
  bool gathering_ = false;
  /// `calls_made` at the end of the batch whose replies are to leave in one write.
  uint64_t awaited_calls_ = 0;
  /// The most input that has waited since the last sweep.
  size_t input_peak_ = 0;
  size_t wanted_input_capacity_;
  std::optional<Clock::time_point> over_soft_limit_;
};

}  // namespace seawall::wire
