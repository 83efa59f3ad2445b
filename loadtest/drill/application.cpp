#include "loadtest/drill/application.h"

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

std::string key_of(size_t id) { return fmt::format("product:{}", id); }

}  // namespace

void Application::read(size_t id) {
  const Reply cached = cache_.run({"GET", key_of(id)});
  std::string body = cached.str();
  if (cached.is_null()) {
    body = shop_.select(id).value_or(std::string(cached_null));
    store(id, body);
  }
  if (body != (id <= Shop::products ? Shop::body_of(id) : std::string(cached_null))) {
    throw failure("GET {} gave {}", key_of(id), body);
  }
}

void Application::store(size_t id, const std::string& body) {
  const Reply reply = cache_.run({"SET", key_of(id), body, "PX", std::to_string(ttl_.count())});
  if (reply != "OK") throw failure("SET {} gave {}", key_of(id), reply.str());
}

}  // namespace seawall::loadtest
