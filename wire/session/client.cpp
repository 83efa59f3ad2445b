#include "wire/session/client.h"

#include "wire/session/server.h"

namespace seawall::wire {
namespace {

constexpr const char* no_memory = "the process has no memory left for its messages";

}  // namespace

Client::Client(Server& server, EventLoop& loop, Endpoints endpoints)
    : server_(server),
      loop_(loop),
      id_(server.clients().next_id()),
      endpoints_(std::move(endpoints)) {
  activity.last_active = created_;
  log_out();
}

Client::~Client() = default;

std::string Client::name() const {
  const std::lock_guard lock(mutex_);
  return name_;
}

void Client::set_name(std::string_view name) {
  const std::lock_guard lock(mutex_);
  name_ = name;
}

std::shared_ptr<User> Client::shared_user() const {
  const std::lock_guard lock(mutex_);
  return user_;
}

const Permissions& Client::permissions() {
  if (const uint64_t version = user_->version(); version != permissions_version_) {
    permissions_ = user_->permissions();
    permissions_version_ = version;
  }
  return *permissions_;
}

void Client::log_in(std::shared_ptr<User> user) {
  const std::lock_guard lock(mutex_);
  user_ = std::move(user);
  permissions_version_ = 0;
  authenticated_ = true;
}

void Client::log_out() {
  log_in(server_.users().default_user());
  authenticated_ = user_->is_open();
}

Buffer& Client::discarded() {
  discarded_ = Buffer();
  return discarded_;
}

void Client::release_completions() {
  loop_.post([self = shared_from_this(), held = std::move(*held_completions_)] {
    for (const auto& [ticket, reply] : held) self->complete(ticket, reply);
  });
  held_completions_.reset();
}

void Client::push(std::string_view message) try {
  bool first = false;
  {
    const std::lock_guard lock(mutex_);
    if (closed()) return;
    if (pushes_.size() > server_.settings().push_ceiling()) {
      return kill("its thread is too far behind with its messages");
    }
    pushes_.append(message);
    first = !has_pushes_.exchange(true, std::memory_order_relaxed);
  }
  if (first) loop_.post([self = shared_from_this()] { self->deliver_pushes(); });
} catch (const std::bad_alloc&) {
  kill(no_memory);
}

void Client::release_pushes() {
  pushes_held_ = false;
  if (has_pushes_) loop_.post([self = shared_from_this()] { self->deliver_pushes(); });
}

void Client::move_pushes() try {
  constexpr size_t kept = 4096;
  const std::lock_guard lock(mutex_);
  if (pushes_held_) return;
  output_.tail().append(pushes_.view());
  pushes_.clear();
  if (pushes_.capacity() > kept) pushes_ = Buffer();
  has_pushes_.store(false, std::memory_order_relaxed);
} catch (const std::bad_alloc&) {
  kill(no_memory);
}

void Client::kill(std::string reason) {
  if (closed_.exchange(true)) return;
  loop_.post([self = shared_from_this(), reason = std::move(reason)] { self->close(reason); });
}

}  // namespace seawall::wire
