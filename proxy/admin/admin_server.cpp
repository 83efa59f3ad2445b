#include "proxy/admin/admin_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>

#include <cstring>

#include "wire/log.h"

namespace seawall::proxy {
namespace {

constexpr int timeout_seconds = 10;
constexpr size_t max_header_bytes = 16 * 1024;

event_base* new_event_base() {
  evthread_use_pthreads();
  event_set_log_callback([](int /*severity*/, const char* line) { log::debug("Admin: {}", line); });
  return event_base_new();
}

void answer(evhttp_request* request, int status, std::string_view text) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), text.data(), text.size());
  }
  evhttp_send_reply(request, status, nullptr, nullptr);
}

void answer_health(evhttp_request* request, void* /*context*/) { answer(request, HTTP_OK, "ok\n"); }

void answer_readiness(evhttp_request* request, void* is_ready) {
  if ((*static_cast<std::function<bool()>*>(is_ready))())
    return answer(request, HTTP_OK, "ready\n");
  answer(request, HTTP_SERVUNAVAIL, "not ready\n");
}

void answer_unknown(evhttp_request* request, void* /*context*/) {
  answer(request, HTTP_NOTFOUND, "not found\n");
}

}  // namespace

AdminServer::AdminServer(std::function<bool()> is_ready)
    : is_ready_(std::move(is_ready)),
      events_(new_event_base(), event_base_free),
      http_(evhttp_new(events_.get()), evhttp_free) {
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_timeout(http_.get(), timeout_seconds);
  evhttp_set_max_headers_size(http_.get(), max_header_bytes);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_cb(http_.get(), "/healthz", answer_health, nullptr);
  evhttp_set_cb(http_.get(), "/readyz", answer_readiness, &is_ready_);
  evhttp_set_gencb(http_.get(), answer_unknown, nullptr);
}

Result<std::unique_ptr<AdminServer>> AdminServer::start(const Address& address,
                                                        std::function<bool()> is_ready) {
  auto server = std::make_unique<AdminServer>(std::move(is_ready));
  if (evhttp_bind_socket(server->http_.get(), address.host.c_str(), address.port) != 0) {
    return fail("cannot listen on {} for admin: {}", address.text(), std::strerror(errno));
  }
  server->thread_ = std::thread(event_base_dispatch, server->events_.get());
  return server;
}

AdminServer::~AdminServer() {
  if (!thread_.joinable()) return;
  event_base_loopexit(events_.get(), nullptr);
  thread_.join();
}

}  // namespace seawall::proxy
