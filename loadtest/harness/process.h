#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "loadtest/harness/temp_folder.h"

namespace seawall::loadtest {

struct Launch {
  /// The program, by path or by its name on PATH, and its arguments.
  std::vector<std::string> command;
  /// NAME=value entries, which override this process's own.
  std::vector<std::string> environment;
  /// The working folder; by default a temporary one.
  std::filesystem::path folder;
  std::optional<int> core;
  /// Whom to run as; only root can ask for that.
  std::optional<uid_t> user;
  /// What ends the child when its Process is destroyed, or the thread that started it dies.
  int last_signal = SIGKILL;
};

/// A child process that cannot outlive its owner.
class Process {
 public:
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  /// Waits for the end and gives the exit code, or 128 plus the signal that ended it.
  int wait();
  int stop(int signal_number = SIGTERM);
  /// Waits until something listens on `port`; if the process ends first, throws its output.
  void wait_for_port(uint16_t port);

  /// Standard output and error so far.
  std::string output() const;
  /// User and system time, summed over all threads.
  std::chrono::nanoseconds cpu_time() const;
  size_t resident_bytes() const;

 private:
  TempFolder scratch_;
  std::string name_;
  int last_signal_;
  pid_t pid_;
  std::optional<int> exit_code_;
};

struct Finished {
  int exit_code;
  std::string output;
};
Finished run_to_end(const Launch& launch);

/// `name` itself if it has a slash, or else the first such program on PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);
/// The path of the program `name` in the folder of the running one.
std::string sibling_program(const std::string& name);

/// The cores that this process may use.
std::vector<int> usable_cores();
/// Keeps the calling thread, and what it starts, on `core`.
void pin_to_core(int core);

}  // namespace seawall::loadtest
