#include "backend/replication/primary_link.h"

#include "backend/commands/databases.h"
#include "backend/engine/engine.h"
#include "backend/messaging/tracking.h"
#include "backend/persistence/persistence.h"
#include "backend/persistence/recovery.h"
#include "backend/replication/replication.h"
#include "wire/commands/table.h"
#include "wire/log.h"
#include "wire/process.h"

namespace seawall::backend {

using namespace std::chrono_literals;

std::shared_ptr<PrimaryLink> PrimaryLink::open(Context& ctx, Handshake::Offer offer) {
  auto link = std::make_shared<PrimaryLink>(ctx, std::move(offer));
  link->loop().post([link] { link->connect(); });
  return link;
}

PrimaryLink::PrimaryLink(Context& ctx, Handshake::Offer offer)
    : Client(ctx.engine.server(), ctx.engine.server().loop(0),
             {.remote = fmt::format("{}:{}", ctx.config.primary_host, ctx.config.primary_port)}),
      engine_(ctx.engine),
      config_(ctx.config),
      handshake_(std::move(offer)) {
  activity.role = wire::Role::primary;
  activity.never_evicted = true;
}

void PrimaryLink::connect() {
  if (closed()) return;
  outbound_ =
      wire::Outbound::open(loop(),
                           {.host = config_.primary_host,
                            .port = static_cast<uint16_t>(config_.primary_port),
                            .username = config_.masteruser,
                            .password = config_.masterauth,
                            .tls = config_.tls_replication ? server().dialing_tls : nullptr},
                           *this);
  outbound_->read_raw(true);
  for (const Handshake::Words& words : handshake_.introduction()) send(words);
  timer_.every(1s, [this] { every_second(); });
}

void PrimaryLink::close(std::string_view reason) {
  closed_ = true;
  if (!outbound_) return;
  if (!reason.empty()) log::warning("no link to the primary at {}: {}", endpoints().remote, reason);
  std::exchange(outbound_, nullptr)->close();
  timer_.cancel();
  engine_.tend_soon();
  server().clients().remove(id());
}

void PrimaryLink::every_second() {
  if (state_ == State::following) acknowledge();
  if (state_ == State::loading) outbound_->send_bytes("\n");
  if (holds_ > 0) activity.last_active = loop().now();
}

void PrimaryLink::send(const Handshake::Words& words) {
  if (outbound_) outbound_->send(std::vector<std::string_view>(words.begin(), words.end()));
}

void PrimaryLink::acknowledge() {
  send({"REPLCONF", "ACK", std::to_string(engine_.replication().history().backlog.end())});
}

void PrimaryLink::alone(std::function<void(Context&)> task) {
  if (++holds_ == 1 && outbound_) outbound_->pause(true);
  engine_.run_alone(*this, [this, task = std::move(task)](Context& ctx) {
    // Once the old data is gone, the new must take its place whatever became of the connection.
    if (!closed() || state_ == State::loading) task(ctx);
    if (--holds_ == 0 && outbound_) outbound_->pause(false);
  });
}

void PrimaryLink::in_background(std::function<Status()> work,
                                std::function<void(const Status&)> then) {
  if (++holds_ == 1 && outbound_) outbound_->pause(true);
  helper_ = std::async(std::launch::async, [this, self = shared_from_this(), work = std::move(work),
                                            then = std::move(then)]() mutable {
    loop().post([this, self = std::move(self), then, status = std::make_shared<Status>(work())] {
      then(*status);
      if (--holds_ == 0 && outbound_) outbound_->pause(false);
    });
  });
}

size_t PrimaryLink::on_bytes(std::string_view bytes) {
  const auto self = shared_from_this();
  activity.last_active = loop().now();
  if (handshake_over_) {
    received_.append(bytes);
    alone([this](Context& ctx) { apply(ctx); });
    return bytes.size();
  }
  const Result<Handshake::Step> step = handshake_.take(bytes);
  step.ok() ? act_on(*step) : close(step.message());
  return step.ok() ? step->used : 0;
}

void PrimaryLink::act_on(const Handshake::Step& step) {
  constexpr size_t write_size = 4 << 20;
  using enum Handshake::Step::Kind;
  handshake_over_ = step.kind == resumed || step.kind == snapshot_ended;
  received_.append(step.bytes);
  if (step.kind == ask) send(handshake_.request());
  if (step.kind == snapshot_announced) alone([this](Context&) { state_ = State::syncing; });
  if (step.kind == snapshot_ended || received_.size() >= write_size)
    write_received(handshake_over_);
  if (step.kind != resumed) return;
  alone([this](Context& ctx) {
    engine_.replication().continue_as(handshake_.position().id);
    log::info("going on from offset {} of the primary", handshake_.position().offset);
    follow(ctx);
  });
}

void PrimaryLink::write_received(bool last) {
  const auto write = [this]() -> Status {
    if (!draft_) draft_ = TRY(Draft::create(config_.dir));
    return draft_->append(received_.view());
  };
  in_background(write, [this, last](const Status& status) {
    received_.clear();
    if (!status.ok()) return close(status.message());
    if (last) alone([this](Context& ctx) { load(ctx); });
  });
}

void PrimaryLink::load(Context& ctx) {
  state_ = State::loading;
  received_ = wire::Buffer();
  engine_.persistence().before_replacing(ctx);
  engine_.replication().forget_history();
  clear_databases(ctx, std::nullopt);
  engine_.tend(ctx);
  const auto read = [this]() -> Status {
    wire::prepare_loop_thread(0);
    incoming_ = std::make_unique<Keyspace>(config_.databases, config_.cluster.enabled);
    const auto file = TRY(MappedFile::open(draft_->path()));
    Result<rdb::Loaded> loaded = rdb::load(file->bytes(), *incoming_, config_, rdb::Expired::keep);
    if (!loaded.ok()) incoming_.reset();
    memory::publish();
    extras_ = TRY(std::move(loaded)).extras;
    const Status kept = draft_->publish(Path(config_.dir) / config_.dbfilename);
    if (!kept.ok()) log::warning("the primary's snapshot is not on disk: {}", kept.message());
    return {};
  };
  in_background(read, [this](const Status& status) {
    alone([this, error = status.ok() ? "" : status.message()](Context& later) {
      install(later, error.empty() ? load_functions(later, extras_) : Error(error));
    });
  });
}

void PrimaryLink::install(Context& ctx, const Status& loading) {
  draft_.reset();
  if (!loading.ok()) {
    state_ = State::connecting;
    return close("its snapshot cannot be loaded: " + loading.message());
  }
  replace_databases(ctx, *std::exchange(incoming_, nullptr));
  Position position = handshake_.position();
  if (extras_.position) position.db = extras_.position->db;
  engine_.replication().history().jump_to(position);
  log::info("loaded the primary's snapshot at offset {}", position.offset);
  follow(ctx);
}

void PrimaryLink::follow(Context& ctx) {
  state_ = State::following;
  db = engine_.replication().history().backlog.selected_db();
  if (!closed()) server().clients().add(id(), shared_from_this());
  acknowledge();
  engine_.tend(ctx);
}

void PrimaryLink::apply(Context& ctx) {
  bool asked = false;
  const Status status = replay(ctx, reader_, received_.view(), [&](const wire::Request& request) {
    const bool asks = request.command->id == wire::command_id("replconf");
    asked |= asks;
    return !asks;
  });
  engine_.tracking().send_collected();
  Replication& replication = engine_.replication();
  if (!status.ok()) {
    // Going on would leave this copy different for good. A snapshot has what the command did.
    replication.forget_history();
    return close(status.message() + "; a full sync follows");
  }
  if (const size_t applied = reader_.take_applied(); applied > 0) {
    replication.history().backlog.append(received_.view().substr(0, applied), ctx.db);
    replication.wake_feeds();
    received_.drop_front(applied);
  }
  if (received_.empty() && received_.capacity() > 1 << 20) received_ = wire::Buffer();
  if (asked) acknowledge();
}

}  // namespace seawall::backend
