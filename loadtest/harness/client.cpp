#include "loadtest/harness/client.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <ostream>

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

using wire::Kind;

bool is_number(const wire::Value& value) {
  return value.kind == Kind::integer || value.kind == Kind::boolean;
}

bool is_aggregate(const wire::Value& value) {
  return wire::Element{.kind = value.kind}.is_aggregate();
}

std::string describe(const wire::Value& value) {
  if (value.is_null()) return "nil";
  if (value.is_error()) return "-" + value.text;
  if (is_number(value)) return std::to_string(value.integer);
  if (!is_aggregate(value)) return value.text;
  std::string members;
  for (const wire::Value& item : value.items) {
    if (&item != value.items.data()) members += ", ";
    members += describe(item);
  }
  return value.kind == Kind::map ? "{" + members + "}" : "[" + members + "]";
}

bool becomes_ready(const Socket& socket, short event, std::chrono::milliseconds limit) {
  pollfd watch{.fd = socket.fd(), .events = event};
  int ready = 0;
  do {
    ready = poll(&watch, 1, static_cast<int>(limit.count()));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

}  // namespace

std::string encode(const Command& command) {
  std::string bytes = fmt::format("*{}\r\n", command.size());
  for (const std::string& word : command) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return bytes;
}

std::string Reply::str() const { return describe(*this); }

bool Reply::operator==(std::string_view expected) const {
  return !is_null() && !is_number(*this) && !is_aggregate(*this) && str() == expected;
}

bool Reply::operator==(int64_t expected) const { return is_number(*this) && integer == expected; }

std::ostream& operator<<(std::ostream& out, const Reply& reply) {
  return out << reply.str() << " (" << static_cast<char>(reply.kind) << ')';
}

Client::Client(uint16_t port, bool with_tls) : socket_(Socket::connect(port)) {
  if (!socket_.is_open()) throw failure("nothing listens on port {}", port);
  if (with_tls) socket_.start_tls();
}

Reply Client::run(const Command& command) {
  send(command);
  return read();
}

std::vector<Reply> Client::pipeline(const std::vector<Command>& commands) {
  std::string bytes;
  for (const Command& command : commands) bytes += encode(command);
  send_bytes(bytes);
  std::vector<Reply> replies(commands.size());
  for (Reply& reply : replies) reply = read();
  return replies;
}

void Client::send_bytes(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = socket_.send(bytes);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno != EAGAIN) {
      throw system_failure("cannot send to the server");
    } else if (!becomes_ready(socket_, POLLOUT, patience)) {
      throw failure("the server does not read");
    }
  }
}

void Client::half_close() { shutdown(socket_.fd(), SHUT_WR); }

Reply Client::read() {
  auto value = wire::parse_value(read_bytes());
  if (!value) throw failure("the server's reply is nested too deeply");
  return {std::move(*value)};
}

std::string Client::read_bytes() {
  wire::ReplyFramer framer;
  size_t size = 0;
  for (wire::Parsed parsed; (parsed = framer.frame(unread(), size)) != wire::Parsed::complete;) {
    if (parsed == wire::Parsed::malformed) throw failure("malformed reply: {:.200}", unread());
    if (!receive()) throw failure("the server closed the connection");
  }
  std::string bytes(unread().substr(0, size));
  consumed_ += size;
  return bytes;
}

std::string Client::read_to_end() {
  while (receive()) continue;
  return std::exchange(input_, {});
}

bool Client::hears_within(std::chrono::milliseconds limit) {
  return !unread().empty() || becomes_ready(socket_, POLLIN, limit);
}

bool Client::receive() {
  input_.erase(0, std::exchange(consumed_, 0));
  if (!becomes_ready(socket_, POLLIN, patience)) throw failure("the server does not answer");
  std::array<char, 65536> chunk;
  const ssize_t size = socket_.receive(chunk);
  if (size < 0 && errno == EAGAIN) return true;
  if (size > 0) input_.append(chunk.data(), size);
  return size > 0;
}

}  // namespace seawall::loadtest
