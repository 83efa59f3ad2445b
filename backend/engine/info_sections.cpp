#include "backend/engine/info_sections.h"

#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>

#include "wire/session/server.h"
#include "wire/text.h"
#include "wire/version.h"

namespace seawall::backend {

using namespace std::chrono_literals;

AskedSections::AskedSections(wire::Args names) {
  for (const std::string_view name : names) names_.insert(wire::lower(name));
}

bool AskedSections::begin(InfoPage& page, std::string_view title, bool by_default) const {
  const bool asked = names_.contains(wire::lower(title)) || names_.contains("all") ||
                     names_.contains("everything") ||
                     (by_default && (names_.empty() || names_.contains("default")));
  if (asked) page.text += fmt::format("{}# {}\r\n", page.text.empty() ? "" : "\r\n", title);
  return asked;
}

void describe_process(InfoPage& page, wire::Server& server, std::string_view run_id,
                      wire::Clock::time_point started) {
  const int64_t uptime = (wire::Clock::now() - started) / 1s;
  utsname system{};
  uname(&system);
  page.add("redis_version", wire::redis_version);
  page.add("seawall_version", wire::seawall_version());
  page.add("redis_git_sha1", "00000000");
  page.add("redis_git_dirty", 0);
  page.add("redis_mode", server.settings().mode.get());
  page.add("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  page.add("arch_bits", 8 * sizeof(void*));
  page.add("multiplexing_api", "epoll");
  page.add("process_id", getpid());
  page.add("run_id", run_id);
  page.add("tcp_port", server.port() != 0 ? server.port() : server.tls_port());
  page.add("server_time_usec", std::chrono::system_clock::now().time_since_epoch() / 1us);
  page.add("uptime_in_seconds", uptime);
  page.add("uptime_in_days", uptime / 86'400);
  page.add("executable", std::filesystem::read_symlink("/proc/self/exe").string());
}

void describe_cpu(InfoPage& page) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return fmt::format("{}.{:06}", time.tv_sec, time.tv_usec);
  };
  page.add("used_cpu_sys", seconds(usage.ru_stime));
  page.add("used_cpu_user", seconds(usage.ru_utime));
}

}  // namespace seawall::backend
