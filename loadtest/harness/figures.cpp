#include "loadtest/harness/figures.h"

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {

size_t figure(Client& gateway, std::string_view name) {
  const std::string info = gateway.run({"INFO", "protection"}).text;
  for (const std::string& label :
       {fmt::format("\n{}:", name), fmt::format(":{}=", name), fmt::format(",{}=", name)}) {
    const size_t start = info.find(label);
    if (start != std::string::npos) return std::stoull(info.substr(start + label.size()));
  }
  throw failure("the gateway's INFO has no {}", name);
}

}  // namespace seawall::loadtest
