#include "backend/cluster/bus_link.h"

#include "wire/log.h"

namespace seawall::backend::cluster {
namespace {

constexpr size_t read_size = 16 * 1024;
constexpr size_t kept_capacity = 256 * 1024;

/// Takes away a used front, once moving the rest costs no more than using that did. Returns how
/// many bytes went.
size_t drop_used(wire::Buffer& buffer, size_t used) {
  if (used == 0 || used < buffer.size() - used) return 0;
  buffer.drop_front(used);
  if (buffer.empty() && buffer.capacity() > kept_capacity) buffer = wire::Buffer();
  return used;
}

}  // namespace

void BusLink::dial(const Address& address, std::shared_ptr<const wire::Tls> tls) {
  dial_.emplace(loop_, address.ip, address.bus_port,
                [this, host = address.ip, tls = std::move(tls)](Result<int> descriptor) {
                  const auto self = shared_from_this();
                  descriptor.ok() ? adopt(*descriptor, tls.get(), host) : break_off();
                });
}

void BusLink::adopt(int descriptor, const wire::Tls* tls, const std::string& host) {
  socket_.emplace(loop_, descriptor, tls, host);
  read_on();
  flush();
}

void BusLink::close() {
  listener_ = nullptr;
  dial_.reset();
  if (socket_) socket_->close();
}

void BusLink::break_off(std::string_view reason) {
  Listener* const listener = listener_;
  if (!listener) return;
  if (!reason.empty()) log::warning("closing the cluster link with {}: {}", peer_, reason);
  close();
  listener->on_broken(id_);
}

void BusLink::read_on() {
  messages_.clear();
  if (!listener_) return;
  decoded_ -= drop_used(input_, decoded_);
  char* const room = input_.prepare(read_size);
  socket_->read({room, input_.capacity() - input_.size()}, shared_from_this());
}

void BusLink::on_read(wire::Socket::Read result, size_t bytes) {
  if (!listener_) return;
  loop_.refresh_time();
  if (result != wire::Socket::Read::data) return break_off(socket_->tls_failure());
  input_.commit(bytes);
  if (const Status status = decode_input(); !status.ok()) {
    return break_off("a message is malformed: " + status.message());
  }
  messages_.empty() ? read_on() : listener_->on_messages(shared_from_this());
}

Status BusLink::decode_input() {
  for (;;) {
    const std::string_view rest = input_.view().substr(decoded_);
    const size_t size = TRY(message_size(rest));
    if (size == 0 || size > rest.size()) return {};
    messages_.push_back(TRY(decode(rest.substr(0, size))));
    decoded_ += size;
  }
}

void BusLink::send(std::string_view bytes) {
  output_.append(bytes);
  unsent_ += bytes.size();
  output_capacity_ = output_.capacity();
  if (!std::exchange(flush_due_, true)) loop_.post([self = shared_from_this()] { self->flush(); });
}

void BusLink::flush() {
  flush_due_ = false;
  if (!listener_ || unsent_ == 0) return;
  const auto sent = socket_->write(output_.view().substr(output_.size() - unsent_));
  if (!sent) return break_off(socket_->tls_failure());
  unsent_ -= *sent;
  drop_used(output_, output_.size() - unsent_);
  output_capacity_ = output_.capacity();
  flush_due_ = unsent_ > 0;
  if (flush_due_) socket_->await_writable(shared_from_this());
}

}  // namespace seawall::backend::cluster
