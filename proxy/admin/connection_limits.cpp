#include "proxy/admin/connection_limits.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>

namespace seawall::proxy {
namespace {

constexpr size_t max_connections = 64;
constexpr size_t max_input = 64 * 1024;
constexpr timeval sweep_period{.tv_usec = 250'000};

bool is_closed(bufferevent* connection) {
  bufferevent_event_cb on_event = nullptr;
  bufferevent_getcb(connection, nullptr, nullptr, &on_event, nullptr);
  return on_event == nullptr;
}

void hang_up(bufferevent* connection) {
  bufferevent_trigger_event(connection, BEV_EVENT_READING | BEV_EVENT_ERROR, 0);
}

}  // namespace

ConnectionLimits::ConnectionLimits(event_base* events, evhttp* http, evconnlistener* listener)
    : listener_(listener), sweeper_(nullptr, event_free) {
  evhttp_set_bevcb(
      http,
      [](event_base* base, void* self) {
        return static_cast<ConnectionLimits*>(self)->admit(base);
      },
      this);
  evconnlistener_set_error_cb(
      listener, [](evconnlistener* failed, void*) { evconnlistener_disable(failed); });
  sweeper_.reset(event_new(
      events, -1, EV_PERSIST,
      [](int, auto, void* self) { static_cast<ConnectionLimits*>(self)->sweep(); }, this));
  event_add(sweeper_.get(), &sweep_period);
}

// The oldest makes way, so that a probe always gets in.
bufferevent* ConnectionLimits::admit(event_base* events) {
  sweep();
  if (connections_.size() == max_connections) {
    hang_up(connections_.front().get());
    connections_.pop_front();
    // libevent closes a descriptor later in its loop, which a flood of connections would put off.
    evconnlistener_disable(listener_);
    event_active(sweeper_.get(), EV_TIMEOUT, 0);
  }
  bufferevent* const connection = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);
  if (!connection) return nullptr;
  bufferevent_setwatermark(connection, EV_READ, 0, max_input);
  bufferevent_incref(connection);
  connections_.emplace_back(connection, bufferevent_decref);
  return connection;
}

void ConnectionLimits::sweep() {
  for (const Connection& connection : connections_) {
    if (evbuffer_get_length(bufferevent_get_input(connection.get())) >= max_input)
      hang_up(connection.get());
  }
  std::erase_if(connections_, [](const Connection& one) { return is_closed(one.get()); });
  evconnlistener_enable(listener_);
}

}  // namespace seawall::proxy
