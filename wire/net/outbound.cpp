#include "wire/net/outbound.h"

#include "wire/headroom.h"

namespace seawall::wire {
namespace {

constexpr size_t largest_read = 256 * 1024;
/// A buffer that a burst has grown past this is given back when it is empty.
constexpr size_t largest_kept = size_t{8} << 20;

/// Drops the used front of `buffer` once that costs no more than using it did.
void compact(Buffer& buffer, size_t& start) {
  if (start < buffer.size() - start) return;
  buffer.drop_front(std::exchange(start, 0));
  if (buffer.empty() && buffer.capacity() > largest_kept) buffer = Buffer();
}

}  // namespace

std::shared_ptr<Outbound> Outbound::open(EventLoop& loop, const Destination& destination,
                                         Listener& listener) {
  auto outbound = std::make_shared<Outbound>(loop, listener);
  outbound->greet(destination);
  outbound->dial_.emplace(loop, destination.host, destination.port,
                          [self = outbound.get(), tls = destination.tls,
                           host = destination.host](Result<int> descriptor) {
                            self->shared_from_this()->connected(std::move(descriptor), tls.get(),
                                                                host);
                          });
  return outbound;
}

void Outbound::greet(const Destination& destination) {
  const auto say = [this](std::initializer_list<std::string_view> words) {
    Reply(greeting_, Protocol::resp2).bulks(words);
    ++greetings_owed_;
  };
  if (!destination.password.empty()) {
    destination.username.empty() ? say({"AUTH", destination.password})
                                 : say({"AUTH", destination.username, destination.password});
  }
  if (destination.protocol == Protocol::resp3) say({"HELLO", "3"});
  if (destination.db != 0) say({"SELECT", std::to_string(destination.db)});
}

void Outbound::connected(Result<int> descriptor, const Tls* tls, const std::string& host) {
  dial_.reset();
  if (!descriptor.ok()) return break_off(descriptor.message());
  socket_.emplace(loop_, *descriptor, tls, host);
  ready_ = greetings_owed_ == 0;
  ready_ ? flush() : send_greeting();
  read_more();
}

void Outbound::send_greeting() {
  const std::optional<size_t> sent = socket_->write(greeting_.view());
  if (!sent) return lose("the login could not be sent");
  greeting_.drop_front(*sent);
  if (!greeting_.empty()) socket_->await_writable(shared_from_this());
}

void Outbound::take_greeting(std::string_view reply) {
  refused_ = reply.front() == '-';
  if (refused_) return break_off(reply.substr(1, reply.size() - 3));
  ready_ = --greetings_owed_ == 0;
  if (ready_) flush();
}

void Outbound::send(Args words) {
  Reply(output_, Protocol::resp2).bulks(words);
  if (!flush_due_) flush_soon();
}

void Outbound::flush_soon() {
  flush_due_ = true;
  loop_.post([self = shared_from_this()] {
    self->flush_due_ = false;
    if (self->listener_ && !self->listener_->gathers_requests()) self->flush();
  });
}

void Outbound::on_writable() {
  loop_.refresh_time();
  if (listener_) ready_ ? flush() : send_greeting();
}

void Outbound::flush() {
  flush_due_ = false;
  if (!listener_ || unsent() == 0) return;
  const std::optional<size_t> sent = socket_->write(output_.view().substr(output_start_));
  if (!sent) return lose("the connection was lost");
  written_ += *sent;
  output_start_ += *sent;
  compact(output_, output_start_);
  if (unsent() == 0) return;
  flush_due_ = true;
  socket_->await_writable(shared_from_this());
}

void Outbound::on_read(Socket::Read result, size_t bytes) {
  reading_ = false;
  if (!listener_) return;
  loop_.refresh_time();
  if (result != Socket::Read::data) return lose("the server closed the connection");
  if (bytes >= read_size_ && read_size_ < largest_read) read_size_ *= 2;
  input_.commit(bytes);
  received_ += bytes;
  deliver();
}

void Outbound::deliver() {
  while (listener_ && !paused_ && input_start_ < input_.size()) {
    const std::string_view unread(input_.data() + input_start_, input_.size() - input_start_);
    size_t size = 0;
    if (raw_ && ready_) [[unlikely]] {
      size = listener_->on_bytes(unread);
      if (size == 0) break;
    } else {
      const Parsed parsed = framer_.frame(unread, size);
      if (parsed == Parsed::incomplete) break;
      if (parsed == Parsed::malformed) return break_off("the server does not speak RESP");
      const std::string_view reply(unread.data(), size);
      ready_ ? listener_->on_reply(reply) : take_greeting(reply);
    }
    input_start_ += size;
    if (lent_) [[unlikely]]
      leave_lent_input();
  }
  if (!flush_due_ && unsent() > 0) flush_soon();
  read_more();
}

std::shared_ptr<const char> Outbound::lend(std::string_view reply) {
  // What follows the reply has to be copied instead, and the borrower pins the whole block.
  if (reply.size() < largest_read || 2 * reply.size() < input_.size() - input_start_ ||
      3 * reply.size() < input_.capacity()) {
    return nullptr;
  }
  last_lent_size_ = reply.size();
  lent_ = std::make_shared<Buffer>();
  return {lent_, reply.data()};
}

void Outbound::leave_lent_input() {
  lent_->swap(input_);
  input_.append(lent_->view().substr(std::exchange(input_start_, 0)));
  lent_.reset();
}

void Outbound::read_more() {
  if (!listener_ || paused_ || reading_) return;
  compact(input_, input_start_);
  if (input_.capacity() - input_.size() < read_size_) {
    // A large reply is likely to be of the last one's size, and growing by steps would copy it.
    const size_t expected = input_.size() >= largest_read ? std::exchange(last_lent_size_, 0) : 0;
    const size_t capacity =
        std::max(2 * input_.capacity(), std::max(expected, input_.size()) + read_size_);
    // A reply that fills the buffer may then be copied.
    if (!has_headroom(2 * capacity, Claim::buffer)) {
      return break_off("the process has no memory left for a reply");
    }
    input_.set_capacity(capacity);
  }
  reading_ = true;
  char* const room = input_.data() + input_.size();
  socket_->read({room, input_.capacity() - input_.size()}, shared_from_this());
}

void Outbound::pause(bool paused) {
  if (std::exchange(paused_, paused) && !paused && socket_) {
    loop_.post([self = shared_from_this()] { self->deliver(); });
  }
}

void Outbound::close() {
  listener_ = nullptr;
  ready_ = false;
  dial_.reset();
  if (socket_) socket_->close();
}

void Outbound::lose(std::string_view reason) {
  const std::string failure = socket_->tls_failure();
  break_off(failure.empty() ? reason : failure);
}

void Outbound::break_off(std::string_view reason) {
  Listener* const listener = listener_;
  close();
  listener->on_broken(reason);
}

}  // namespace seawall::wire
