#pragma once

#include <string>

namespace seawall::wire {

class Client;

/// The client's line in CLIENT LIST, without its end. Any thread may ask.
std::string describe_client(const Client& client);

}  // namespace seawall::wire
