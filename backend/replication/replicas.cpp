#include "backend/replication/replicas.h"

#include <algorithm>

namespace seawall::backend {

template <class Test>
void Replicas::end_waits(Test is_over, std::string_view error) {
  for (auto wait = waits_.begin(); wait != waits_.end();) {
    const auto count = static_cast<int64_t>(reached(wait->offset));
    if (count < wait->wanted && !wait->client->closed() && !is_over(*wait)) {
      ++wait;
      continue;
    }
    // The Wait goes along, since its timer must end on its own thread.
    wire::EventLoop& loop = wait->client->loop();
    loop.post([over = std::make_shared<Wait>(std::move(*wait)), count, error = std::string(error)] {
      wire::Client& client = *over->client;
      error.empty() ? client.reply().integer(count) : client.reply().error(error);
      client.activity.blocked = false;
      client.resume();
    });
    wait = waits_.erase(wait);
  }
}

void Replicas::add(std::shared_ptr<Feed> feed) {
  const std::lock_guard lock(mutex_);
  feeds_.push_back(std::move(feed));
}

Replicas::Feeds Replicas::all() {
  const std::lock_guard lock(mutex_);
  std::erase_if(feeds_, [](const auto& feed) { return feed->client().closed(); });
  end_waits([](const Wait&) { return false; });
  return feeds_;
}

void Replicas::disconnect_all() {
  for (const auto& feed : all()) feed->client().kill();
}

void Replicas::wake_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& feed : feeds_) feed->wake();
}

void Replicas::acknowledge(const wire::Client& replica, uint64_t offset) {
  const std::lock_guard lock(mutex_);
  for (const auto& feed : feeds_) {
    if (&feed->client() == &replica) feed->acknowledge(offset);
  }
  end_waits([](const Wait&) { return false; });
}

size_t Replicas::reached(uint64_t offset) const {
  return std::count_if(feeds_.begin(), feeds_.end(), [offset](const auto& feed) {
    return feed->is_online() && feed->acknowledged() >= offset;
  });
}

size_t Replicas::count_reached(uint64_t offset) const {
  const std::lock_guard lock(mutex_);
  return reached(offset);
}

size_t Replicas::count_heard_within(wire::Clock::duration lag) const {
  const std::lock_guard lock(mutex_);
  return std::count_if(feeds_.begin(), feeds_.end(),
                       [lag](const auto& feed) { return feed->is_online() && feed->lag() < lag; });
}

void Replicas::await(wire::Client& client, uint64_t offset, int64_t wanted,
                     std::chrono::milliseconds timeout) {
  // Longer than any process lives, and short enough for the clock's nanoseconds.
  constexpr std::chrono::milliseconds longest(int64_t{1} << 42);
  auto timer = std::make_unique<wire::Timer>(client.loop());
  if (timeout.count() > 0) {
    timer->after(std::min(timeout, longest), [this, &client] {
      const std::lock_guard lock(mutex_);
      end_waits([&](const Wait& wait) { return wait.client.get() == &client; });
    });
  }
  client.activity.blocked = true;
  const std::lock_guard lock(mutex_);
  waits_.push_back({client.shared_from_this(), offset, wanted, std::move(timer)});
  end_waits([](const Wait&) { return false; });
}

void Replicas::fail_waits(std::string_view error) {
  const std::lock_guard lock(mutex_);
  end_waits([](const Wait&) { return true; }, error);
}

}  // namespace seawall::backend
