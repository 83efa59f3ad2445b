#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <thread>

#include "tests/system/differential/command_maker.h"

/// Writing and comparing whole data sets, on any Redis-like server.
namespace seawall::test {

/// Each key, as "db:key", with its type, value and deadlines; and the function libraries.
using DataSet = std::map<std::string, std::string>;
DataSet data_of(const Server& server);
/// Names the first key that differs.
testing::AssertionResult same(const DataSet& actual, const DataSet& expected);

/// A field of INFO.
std::string info(const Server& server, std::string_view field);
[[nodiscard]] bool info_becomes(const Server& server, std::string_view field,
                                std::string_view value);
/// `count` keys from "key:0" on, in database 0.
void fill(const Server& server, size_t count, size_t value_size = 16);
/// One key of each kind that Redis 7.0 lacks.
void add_newer_kinds(const Server& server, bool filters_too = true);

/// Random commands of every family in three databases, with transactions, scripts and commands
/// whose outcome depends on chance or on the time.
void write_randomly(const Server& server, uint64_t seed, size_t commands = 1500);

/// Calls a function again and again on a thread, until it is destroyed or the server goes away.
class Background {
 public:
  explicit Background(std::function<void(uint64_t round)> work);
  ~Background();

 private:
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

/// The program that the environment variable names, started as redis-server would be.
Server start_peer(const char* variable, std::vector<std::string> arguments = {});

}  // namespace seawall::test
