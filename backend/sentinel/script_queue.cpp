#include "backend/sentinel/script_queue.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace seawall::backend::sentinel {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_jobs = 256;
constexpr size_t max_running = 16;
constexpr int max_runs = 10;
constexpr auto between_checks = 50ms;

/// The child has none of the server's descriptors, nor its held and ignored signals.
Result<pid_t> spawn(Words command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int error =
      ::posix_spawn(&pid, arguments[0], &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return Error(std::strerror(error));
  return pid;
}

}  // namespace

size_t ScriptQueue::running() const {
  return std::count_if(jobs_.begin(), jobs_.end(), [](const Job& job) { return job.pid != 0; });
}

void ScriptQueue::add(Words command) {
  if (jobs_.size() == max_jobs) {
    jobs_.erase(std::find_if(jobs_.begin(), jobs_.end(), [](const Job& job) { return !job.pid; }));
  }
  jobs_.push_back({.command = std::move(command), .start = world_.now()});
  timer_.after(0ms, [this] { tend(); });
}

void ScriptQueue::tend() {
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    const bool may_start = job->start <= world_.now() && running() < max_running;
    const bool stays = job->pid != 0 ? check(*job) : !may_start || start(*job);
    job = stays ? std::next(job) : jobs_.erase(job);
  }
  if (!jobs_.empty()) timer_.after(between_checks, [this] { tend(); });
}

bool ScriptQueue::start(Job& job) {
  const Result<pid_t> pid = spawn(job.command);
  if (!pid.ok()) {
    world_.announce("-script-error", fmt::format("{} 0 2 #{}", job.command[0], pid.message()));
    return false;
  }
  job.pid = *pid;
  job.start = world_.now();
  ++job.runs;
  return true;
}

bool ScriptQueue::check(Job& job) {
  int status = 0;
  if (::waitpid(job.pid, &status, WNOHANG) == 0) {
    if (world_.now() - job.start <= timings_.script_max_runtime) return true;
    world_.announce("-script-timeout", fmt::format("{} {}", job.command[0], job.pid));
    ::kill(job.pid, SIGKILL);
    return true;
  }
  job.pid = 0;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  if ((signal != 0 || code == 1) && job.runs < max_runs) {
    job.start = world_.now() + (timings_.script_retry_delay << (job.runs - 1));
    return true;
  }
  if (status != 0) {
    world_.announce("-script-error", fmt::format("{} {} {}", job.command[0], signal, code));
  }
  return false;
}

}  // namespace seawall::backend::sentinel
