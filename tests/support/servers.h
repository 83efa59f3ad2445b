#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "loadtest/harness/database.h"
#include "loadtest/harness/server.h"

/// Real processes for tests, on the harness that the load tests use.
namespace seawall::test {

using loadtest::Client;
using loadtest::Command;
using loadtest::Database;
using loadtest::free_port;
using loadtest::nil;
using loadtest::Process;
using loadtest::read_file;
using loadtest::Reply;
using loadtest::run_to_end;
using loadtest::Server;
using loadtest::TempFolder;
using loadtest::wait_until;

/// The path of one of the project's programs, such as "seawall".
std::string built(const std::string& program);
std::filesystem::path source_folder();

/// `toml` needs no `listen`: see loadtest::start_gateway. `environment` has NAME=value entries.
Server start_gateway(const std::string& toml = "", std::vector<std::string> environment = {});
/// `arguments` are directives, as in {"--maxmemory", "10mb"}. SEAWALL_TEST_NODE in the
/// environment names another build of the program, such as one with a sanitizer.
Server start_node(std::vector<std::string> arguments = {});
Server start_redis(std::vector<std::string> arguments = {});

}  // namespace seawall::test
