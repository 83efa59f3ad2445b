#include "loadtest/harness/process.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "loadtest/harness/failure.h"
#include "loadtest/harness/socket.h"
#include "loadtest/harness/wait.h"

namespace seawall::loadtest {
namespace {

constexpr std::string_view output_file = "output";
constexpr int cannot_start = 127;

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& overrides) {
  std::vector<std::string> entries = overrides;
  for (char** own = environ; *own; ++own) {
    const std::string_view entry = *own;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    const auto sets_it = [&](const std::string& other) { return other.starts_with(name); };
    if (std::none_of(overrides.begin(), overrides.end(), sets_it)) entries.emplace_back(entry);
  }
  return entries;
}

bool become(uid_t user) {
  return setgroups(0, nullptr) == 0 && setgid(user) == 0 && setuid(user) == 0;
}

}  // namespace

Process::Process(const Launch& launch)
    : name_(launch.command.at(0)), last_signal_(launch.last_signal) {
  const auto program = find_program(name_);
  if (!program) throw failure("cannot find the program {}", name_);
  const std::vector<std::string> environment = environment_with(launch.environment);
  const std::vector<char*> arguments = pointers_to(launch.command);
  const std::vector<char*> variables = pointers_to(environment);
  const std::filesystem::path output = scratch_.write(output_file, "");
  const std::filesystem::path& folder = launch.folder.empty() ? scratch_.path() : launch.folder;
  const pid_t parent = getpid();

  pid_ = fork();
  if (pid_ < 0) throw system_failure("cannot start " + name_);
  if (pid_ > 0) return;

  // Other threads may have held locks at the fork, so from here on only system calls are safe.
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open(output.c_str(), O_WRONLY | O_APPEND), STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  if (launch.core) pin_to_core(*launch.core);
  // A change of user clears the death signal, so it comes first.
  if (chdir(folder.c_str()) == 0 && (!launch.user || become(*launch.user)) &&
      prctl(PR_SET_PDEATHSIG, last_signal_) == 0 && getppid() == parent) {
    execve(program->c_str(), arguments.data(), variables.data());
  }
  _exit(cannot_start);
}

Process::~Process() {
  signal(last_signal_);
  signal(SIGCONT);
  if (!wait_until([&] { return !running(); })) stop(SIGKILL);
}

bool Process::running() {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_code_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

int Process::wait() {
  if (!wait_until([&] { return !running(); }, 6 * patience)) {
    throw failure("{} does not end:\n{}", name_, output());
  }
  return *exit_code_;
}

int Process::stop(int signal_number) {
  signal(signal_number);
  return wait();
}

void Process::wait_for_port(uint16_t port) {
  if (!wait_until([&] { return !running() || Socket::connect(port).is_open(); }, 2 * patience)) {
    throw failure("{} does not listen on port {}:\n{}", name_, port, output());
  }
  if (exit_code_) throw failure("{} ended with code {}:\n{}", name_, *exit_code_, output());
}

std::string Process::output() const { return read_file(scratch_ / output_file); }

std::chrono::nanoseconds Process::cpu_time() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw failure("{} has ended:\n{}", name_, output());
  }
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

size_t Process::resident_bytes() const {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  std::istringstream(read_file(fmt::format("/proc/{}/statm", pid_))) >> mapped_pages >>
      resident_pages;
  return resident_pages * getpagesize();
}

Finished run_to_end(const Launch& launch) {
  Process process(launch);
  return {process.wait(), process.output()};
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const auto runnable = [](const std::filesystem::path& file) {
    return access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file)
               ? std::optional(std::filesystem::absolute(file))
               : std::nullopt;
  };
  if (name.find('/') != std::string::npos) return runnable(name);
  const char* path = std::getenv("PATH");
  std::istringstream folders(path ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (auto program = runnable(std::filesystem::path(folder) / name)) return program;
  }
  return std::nullopt;
}

std::string sibling_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

std::vector<int> usable_cores() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

void pin_to_core(int core) {
  cpu_set_t set{};
  CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

}  // namespace seawall::loadtest
