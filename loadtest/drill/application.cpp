#include "loadtest/drill/application.h"

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {

Client Endpoint::connect() const {
  Client client(port);
  if (!password.empty() && client.run({"AUTH", password}) != "OK") {
    throw failure("the gateway refuses the password");
  }
  return client;
}

std::optional<std::string> Application::read(size_t id) {
  const Reply cached = run({"GET", endpoint_.key_of(id)});
  if (!cached.is_null() && !cached.is_error()) return cached.text;
  std::string body;
  try {
    body = shop_.select(id).value_or(std::string(cached_null));
  } catch (const std::exception&) {
    if (!expects_faults_) throw;
    return std::nullopt;
  }
  store(id, body);
  return body;
}

void Application::store(size_t id, const std::string& body) {
  run({"SET", endpoint_.key_of(id), body, "PX", std::to_string(ttl_.count())});
}

void Application::update(size_t id) {
  shop_.update(id);
  run({"DEL", endpoint_.key_of(id)});
}

Reply Application::run(const Command& command) {
  Reply reply = cache_.run(command);
  if (reply.is_error() && !expects_faults_) {
    throw failure("{} {} gave {}", command[0], command[1], reply.str());
  }
  return reply;
}

}  // namespace seawall::loadtest
