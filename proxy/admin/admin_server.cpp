#include "proxy/admin/admin_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>

#include <cstdlib>
#include <cstring>

#include "proxy/admin/access.h"
#include "proxy/admin/assets.h"
#include "proxy/admin/metrics.h"
#include "proxy/admin/status.h"
#include "proxy/config/explain.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

constexpr int timeout_seconds = 10;
constexpr size_t max_request_bytes = 16 * 1024;
constexpr int unauthorized = 401;
constexpr int forbidden = 403;

constexpr std::pair<const char*, const char*> usual_headers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"}};

event_base* new_event_base() {
  evthread_use_pthreads();
  event_set_log_callback([](int /*severity*/, const char* line) { log::debug("Admin: {}", line); });
  return event_base_new();
}

std::string_view or_empty(const char* text) { return text ? text : ""; }

/// libevent's own parser of queries would end a value at a zero byte, which a key may hold.
std::optional<std::string> field_in(std::string_view query, std::string_view name_and_sign) {
  for (const std::string_view field : wire::split(query, "&")) {
    if (!field.starts_with(name_and_sign)) continue;
    size_t size = 0;
    const std::string escaped(field.substr(name_and_sign.size()));
    const std::unique_ptr<char, void (*)(void*)> value(evhttp_uridecode(escaped.c_str(), 1, &size),
                                                       std::free);
    return std::string(value.get(), size);
  }
  return std::nullopt;
}

/// Reads "db=N&key=KEY".
std::optional<std::pair<int, std::string>> key_in(std::string_view query) {
  const auto key = field_in(query, "key=");
  const int64_t db = wire::parse_integer(field_in(query, "db=").value_or("0")).value_or(-1);
  if (!key || db < 0 || db > INT32_MAX) return std::nullopt;
  return std::pair(static_cast<int>(db), *key);
}

}  // namespace

struct AdminServer::Response {
  int status;
  std::string body;
  const char* type = "text/plain; charset=utf-8";

  void send(evhttp_request* request) const {
    evkeyvalq* headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    for (const auto& [name, value] : usual_headers) evhttp_add_header(headers, name, value);
    if (status == HTTP_BADMETHOD) evhttp_add_header(headers, "Allow", "GET, HEAD");
    if (status == unauthorized) {
      evhttp_add_header(headers, "WWW-Authenticate", R"(Basic realm="Seawall", charset="UTF-8")");
    }
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
      evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
    }
    evhttp_send_reply(request, status, nullptr, nullptr);
  }
};

AdminServer::AdminServer(const Console& console, const wire::Users& users, bool on_loopback)
    : console_(console),
      users_(users),
      on_loopback_(on_loopback),
      events_(new_event_base(), event_base_free),
      http_(evhttp_new(events_.get()), evhttp_free) {
  // libevent would refuse the others as not implemented.
  evhttp_set_allowed_methods(http_.get(), UINT16_MAX);
  evhttp_set_timeout(http_.get(), timeout_seconds);
  evhttp_set_max_headers_size(http_.get(), max_request_bytes);
  evhttp_set_max_body_size(http_.get(), max_request_bytes);
  const auto handle = [](evhttp_request* request, void* self) {
    static_cast<const AdminServer*>(self)->respond(request).send(request);
  };
  evhttp_set_gencb(http_.get(), handle, this);
}

AdminServer::Response AdminServer::respond(evhttp_request* request) const {
  const evkeyvalq* headers = evhttp_request_get_input_headers(request);
  const char* host = evhttp_find_header(headers, "Host");
  if (on_loopback_ && host && !names_loopback(host)) {
    return {forbidden, "this listener answers only to localhost and to loopback addresses\n"};
  }
  if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
    return {HTTP_BADMETHOD, "this listener only reads\n"};
  }

  const evhttp_uri* uri = evhttp_request_get_evhttp_uri(request);
  const std::string_view path = or_empty(evhttp_uri_get_path(uri));
  if (path == "/healthz") return {HTTP_OK, "ok\n"};
  if (path == "/readyz") {
    const Readiness readiness = console_.readiness();
    if (readiness == Readiness::ready) return {HTTP_OK, "ready\n"};
    return {HTTP_SERVUNAVAIL, fmt::format("not ready: {}\n", describe(readiness))};
  }

  const std::shared_ptr<const Setup> setup = console_.setup();
  const bool has_password = setup->config.has_login() || !users_.default_user()->is_open();
  if (!on_loopback_ || (has_password && path != "/metrics")) {
    const auto user = log_in(users_, or_empty(evhttp_find_header(headers, "Authorization")));
    if (!user) return {unauthorized, "log in as you would on the gateway\n"};
    const std::string_view command = path == "/api/hotkeys"   ? "hotkeys"
                                     : path == "/api/explain" ? "explain"
                                                              : "stats";
    if (!may_run(*user, command)) {
      return {forbidden, fmt::format("this user may not run seawall|{}\n", command)};
    }
  }

  if (path == "/metrics") {
    return {HTTP_OK, metrics_text(console_), "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == "/api/status") return {HTTP_OK, status_json(console_), "application/json"};
  if (path == "/api/hotkeys") return {HTTP_OK, hot_keys_json(console_.guard()), "application/json"};
  if (path == "/api/explain") {
    const auto asked = key_in(or_empty(evhttp_uri_get_query(uri)));
    if (!asked) return {HTTP_BADREQUEST, "ask as in /api/explain?key=product:7&db=0\n"};
    return {HTTP_OK, explain(setup->config, asked->first, asked->second)};
  }
  if (const Asset* asset = find_asset(path)) return {HTTP_OK, asset->text, asset->type};
  return {HTTP_NOTFOUND, "not found\n"};
}

Result<std::unique_ptr<AdminServer>> AdminServer::start(const Address& address,
                                                        const Console& console,
                                                        const wire::Users& users) {
  auto server = std::make_unique<AdminServer>(console, users, address.is_local());
  evhttp_bound_socket* const bound =
      evhttp_bind_socket_with_handle(server->http_.get(), address.host.c_str(), address.port);
  if (!bound) {
    return fail("cannot listen on {} for admin: {}", address.text(), std::strerror(errno));
  }
  server->limits_.emplace(server->events_.get(), server->http_.get(),
                          evhttp_bound_socket_get_listener(bound));
  server->thread_ = std::thread(event_base_dispatch, server->events_.get());
  return server;
}

AdminServer::~AdminServer() {
  if (!thread_.joinable()) return;
  event_base_loopexit(events_.get(), nullptr);
  thread_.join();
}

}  // namespace seawall::proxy
