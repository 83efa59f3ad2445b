#include "backend/sentinel/messages.h"

#include <algorithm>

#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::backend::sentinel {
namespace {

/// From "ip=10.0.0.2,port=6379,state=online,...".
void add_replica(Report& report, std::string_view line) {
  const std::vector<std::string_view> words = wire::split(line, "=,");
  if (words.size() < 4 || words[0] != "ip" || words[2] != "port") return;
  if (const auto port = parse_port(words[3])) report.replicas.emplace_back(words[1], *port);
}

void read_field(Report& report, std::string_view name, std::string_view value) {
  const auto number = [value] { return wire::parse_integer(value).value_or(0); };
  if (name == "run_id") {
    report.run_id = value;
  } else if (name == "master_host") {
    report.primary_host = value;
  } else if (name == "master_port") {
    report.primary_port = number();
  } else if (name == "master_link_status") {
    report.link_up = value == "up";
  } else if (name == "master_link_down_since_seconds") {
    report.link_down_for = std::clamp<int64_t>(number(), -1, INT32_MAX) * 1000;
  } else if (name == "slave_priority") {
    report.priority = number();
  } else if (name == "replica_announced") {
    report.announced = number() != 0;
  } else if (name == (report.is_primary ? "master_repl_offset" : "slave_repl_offset")) {
    report.offset = number();
  } else if (name.starts_with("slave") && wire::parse_integer(name.substr(5))) {
    add_replica(report, value);
  }
}

}  // namespace

bool is_id(std::string_view text) {
  return text.size() == id_size && std::all_of(text.begin(), text.end(), [](char letter) {
           return letter > ' ' && letter <= '~' && letter != ',';
         });
}

std::optional<int64_t> parse_epoch(std::string_view text) {
  const int64_t epoch = wire::parse_integer(text).value_or(-1);
  return epoch >= 0 && epoch < INT64_MAX / 2 ? std::optional(epoch) : std::nullopt;
}

std::optional<Hello> Hello::parse(std::string_view text) {
  if (std::count(text.begin(), text.end(), ',') != 7) return std::nullopt;
  const std::vector<std::string_view> words = wire::split(text, ",");
  if (words.size() != 8 || !is_id(words[2])) return std::nullopt;
  const auto port = parse_port(words[1]);
  const auto current_epoch = parse_epoch(words[3]);
  const auto primary_port = parse_port(words[6]);
  const auto config_epoch = parse_epoch(words[7]);
  if (!port || !current_epoch || !primary_port || !config_epoch) return std::nullopt;
  return Hello{words[0], *port,    words[2],      *current_epoch,
               words[4], words[5], *primary_port, *config_epoch};
}

std::string Hello::text() const {
  return fmt::format("{},{},{},{},{},{},{},{}", host, port, id, current_epoch, group, primary_host,
                     primary_port, config_epoch);
}

std::optional<Report> Report::parse(std::string_view info, const Report& earlier) {
  Report report{.priority = earlier.priority, .announced = earlier.announced};
  bool has_role = false;
  for (const std::string_view line : wire::split(info, "\r\n")) {
    const size_t colon = line.find(':');
    if (colon == line.npos) continue;
    if (line.starts_with("role:")) {
      has_role = true;
      report.is_primary = line == "role:master";
    } else {
      read_field(report, line.substr(0, colon), line.substr(colon + 1));
    }
  }
  return has_role ? std::optional(std::move(report)) : std::nullopt;
}

}  // namespace seawall::backend::sentinel
