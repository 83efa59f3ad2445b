#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {

void OperationsTest::write(const std::string& tables, const std::string& settings) const {
  folder.write("seawall.toml", fmt::format("[gateway]\nlisten = {}\nthreads = 3\n{}\n[admin]\n"
                                           "listen = '127.0.0.1:{}'\n{}[origin.shop]\nurl = '{}'\n"
                                           "timeout = '20s'\n{}\n",
                                           listen, settings, admin_port,
                                           backend ? backend->toml() + "timeout = '10s'\n" : "",
                                           origin_url, tables));
}

void OperationsTest::launch(const std::string& tables, const std::string& settings) {
  write(tables, settings);
  gateway = std::make_unique<Server>(
      loadtest::Launch{.command = {built("seawall"), folder / "seawall.toml"}}, port,
      std::make_unique<TempFolder>());
}

void OperationsTest::run(const std::string& tables, const std::string& settings) {
  launch(tables, settings);
  ASSERT_TRUE(readiness_becomes("ready\n")) << gateway->process().output();
}

Reply OperationsTest::reload(const std::string& tables, const std::string& settings) const {
  write(tables, settings);
  return connect().run({"seawall", "reload"});
}

HttpReply OperationsTest::http(const std::string& path, const std::string& headers,
                               const std::string& method) const {
  Client client(admin_port);
  client.send_bytes(fmt::format("{} {} HTTP/1.0\r\n{}\r\n", method, path, headers));
  const std::string reply = client.read_to_end();
  const size_t gap = reply.find("\r\n\r\n");
  return {std::stoi(reply.substr(reply.find(' '))), reply.substr(0, gap), reply.substr(gap + 4)};
}

bool OperationsTest::readiness_becomes(const std::string& text) const {
  return wait_until([&] { return http("/readyz").body == text; });
}

double OperationsTest::metric(const std::string& series) const {
  const std::string text = http("/metrics").body;
  const std::string start = fmt::format("\nseawall_{} ", series);
  const size_t found = text.find(start);
  return found == std::string::npos ? -1 : std::stod(text.substr(found + start.size()));
}

std::vector<Client> OperationsTest::hold_readers(const std::string& key, int readers) const {
  const int64_t before = figure("waits");
  EXPECT_EQ(connect().run({"get", key}), nil);
  std::vector<Client> clients;
  for (int reader = 0; reader < readers; ++reader) clients.emplace_back(port).send({"get", key});
  // On a slow machine an overdue lease lets one go without a wait.
  EXPECT_TRUE(figure_reaches("waits", before + readers / 2));
  EXPECT_TRUE(wait_until([&] { return figure("misses") > readers; }));
  return clients;
}

}  // namespace seawall::test
