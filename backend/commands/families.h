#pragma once

#include <vector>

#include "backend/commands/handler.h"

namespace seawall::backend {

/// The handler of each command, by id; null for one that the backend does not serve.
std::vector<Handler> bind_handlers();

Family string_commands();
Family key_commands();
Family expiry_commands();
Family database_commands();
Family transaction_commands();
Family pubsub_commands();
Family client_commands();

}  // namespace seawall::backend
