#include "loadtest/bench/generator.h"

#include <event2/event.h>

#include <cstring>
#include <optional>

#include "loadtest/bench/replies.h"

namespace seawall::loadtest {

using Event = std::unique_ptr<event, void (*)(event*)>;

class Generator::Connection {
 public:
  Connection(Generator& owner, Client client, std::optional<Requests> requests)
      : owner_(owner),
        client_(std::move(client)),
        requests_(std::move(requests)),
        readable_(watch<&Connection::read>(EV_READ | EV_PERSIST)),
        writable_(watch<&Connection::write>(EV_WRITE)) {
    counter_.allows_nil = owner.allows_nil_;
    event_add(readable_.get(), nullptr);
  }

  Status start_batch(Clock::time_point now) {
    if (!requests_) return {};
    ++owner_.open_batches_;
    started_ = now;
    unanswered_ = owner_.pipeline_;
    written_ = 0;
    output_.clear();
    requests_->append(unanswered_, output_);
    return write();
  }

 private:
  template <Status (Connection::*handle)()>
  Event watch(short what) {
    const auto callback = [](int /*fd*/, short /*what*/, void* context) {
      auto* self = static_cast<Connection*>(context);
      if (Status status = (self->*handle)(); !status.ok()) self->owner_.status_ = std::move(status);
    };
    return {event_new(owner_.events_.get(), fd(), what, callback, this), event_free};
  }

  int fd() const { return client_.socket().fd(); }

  Status write() {
    const ssize_t size = client_.socket().send(std::string_view(output_).substr(written_));
    if (size < 0 && errno != EAGAIN) return fail("cannot send: {}", std::strerror(errno));
    if (size > 0) written_ += size;
    if (written_ < output_.size()) event_add(writable_.get(), nullptr);
    return {};
  }

  Status read() {
    const ssize_t size = client_.socket().receive(std::span(input_).subspan(kept_));
    if (size < 0 && errno == EAGAIN) return {};
    if (size <= 0) return fail("the server closed a connection");

    const bool filled = kept_ + size == input_.size();
    std::string_view unread(input_.data(), kept_ + size);
    const size_t replies = TRY(counter_.take(unread));
    kept_ = unread.size();
    std::memmove(input_.data(), unread.data(), kept_);
    if (filled) input_.resize(2 * input_.size());
    if (client_.socket().has_buffered()) event_active(readable_.get(), EV_READ, 0);

    if (!requests_ || replies == 0) return {};
    if (replies > unanswered_) return fail("there are more replies than requests");
    unanswered_ -= replies;
    return unanswered_ == 0 ? end_batch() : Status();
  }

  Status end_batch() {
    const auto now = Clock::now();
    --owner_.open_batches_;
    owner_.tally_.operations += owner_.pipeline_;
    owner_.tally_.batch_seconds.push_back(std::chrono::duration<double>(now - started_).count());
    return now < owner_.end_ ? start_batch(now) : Status();
  }

  Generator& owner_;
  Client client_;
  std::optional<Requests> requests_;
  Event readable_;
  Event writable_;
  std::string output_;
  size_t written_ = 0;
  std::string input_ = std::string(16 << 10, '\0');
  size_t kept_ = 0;
  ReplyCounter counter_;
  size_t unanswered_ = 0;
  Clock::time_point started_;
};

Generator::Generator(bool allows_nil)
    : events_(event_base_new(), event_base_free), allows_nil_(allows_nil) {}

Generator::~Generator() = default;

void Generator::add_sender(Client client, const Requests& requests) {
  connections_.push_back(std::make_unique<Connection>(*this, std::move(client), requests));
}

void Generator::add_listener(Client client) {
  connections_.push_back(std::make_unique<Connection>(*this, std::move(client), std::nullopt));
}

Result<Generator::Tally> Generator::run(size_t pipeline, std::chrono::duration<double> duration) {
  pipeline_ = pipeline;
  end_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(duration);
  for (const auto& connection : connections_) TRY(connection->start_batch(Clock::now()));

  // Wakes the loop now and then, so that a silent server is noticed.
  const auto do_nothing = [](int /*fd*/, short /*what*/, void* /*context*/) {};
  const Event tick(event_new(events_.get(), -1, EV_PERSIST, do_nothing, nullptr), event_free);
  const timeval second{.tv_sec = 1};
  event_add(tick.get(), &second);

  while (open_batches_ > 0) {
    event_base_loop(events_.get(), EVLOOP_ONCE);
    TRY(std::exchange(status_, {}));
    if (Clock::now() > end_ + patience) return fail("the server stopped answering");
  }
  return std::exchange(tally_, {});
}

}  // namespace seawall::loadtest
