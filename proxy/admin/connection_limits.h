#pragma once

#include <deque>
#include <memory>

struct bufferevent;
struct evconnlistener;
struct event;
struct event_base;
struct evhttp;

namespace seawall::proxy {

/// Bounds what libevent's HTTP server leaves open: how many connections it has, how much it reads
/// ahead on each, and how often it tries to accept when no descriptor is left.
class ConnectionLimits {
 public:
  ConnectionLimits(event_base* events, evhttp* http, evconnlistener* listener);

 private:
  using Connection = std::unique_ptr<bufferevent, int (*)(bufferevent*)>;

  bufferevent* admit(event_base* events);
  void sweep();

  evconnlistener* listener_;
  /// Oldest first. One that libevent has closed keeps its descriptor until it leaves here.
  std::deque<Connection> connections_;
  std::unique_ptr<event, void (*)(event*)> sweeper_;
};

}  // namespace seawall::proxy
