#include "proxy/upstream/remote/info.h"

#include <algorithm>
#include <map>

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/probe.h"
#include "wire/numbers.h"
#include "wire/session/client.h"
#include "wire/session/server.h"
#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

constexpr auto summed_fields = std::to_array<std::string_view>(
    {"blocked_clients", "used_memory", "used_memory_rss", "used_memory_peak", "maxmemory",
     "total_commands_processed", "instantaneous_ops_per_sec", "expired_keys", "evicted_keys",
     "keyspace_hits", "keyspace_misses", "rdb_changes_since_last_save"});

Views lines_of(std::string_view reply) {
  wire::Element text;
  wire::take_element(reply, text);
  return wire::split(text.text.substr(text.kind == wire::Kind::verbatim ? 4 : 0), "\r\n");
}

std::string_view name_of(std::string_view line) { return line.substr(0, line.find(':')); }

int64_t number_after(std::string_view line, std::string_view name) {
  return wire::parse_integer(field_of(line, name, ",")).value_or(0);
}

bool is_database(std::string_view line) { return line.find(":keys=") != line.npos; }

/// Where a node behind the gateway is.
bool names_a_node(std::string_view line) {
  return line.find(":ip=") != line.npos || line.starts_with("master_host:") ||
         line.starts_with("master_port:") || line.starts_with("listener");
}

bool asks_for_protection(Args words) {
  return words.size() == 1 ||
         std::any_of(words.begin() + 1, words.end(), [](std::string_view word) {
           return wire::is_word(word, "protection") || wire::is_word(word, "default") ||
                  wire::is_word(word, "all") || wire::is_word(word, "everything");
         });
}

}  // namespace

std::string merge_info(Replies replies) {
  const auto first = std::find_if_not(replies.begin(), replies.end(), is_error_reply);
  if (first == replies.end() || replies.size() == 1) return std::string(replies[0]);
  std::map<std::string_view, int64_t> sums;
  std::map<std::string_view, std::pair<int64_t, int64_t>> databases;
  for (const std::string_view reply : replies) {
    for (const std::string_view line : lines_of(reply)) {
      if (is_database(line)) {
        databases[name_of(line)].first += number_after(line, ":keys=");
        databases[name_of(line)].second += number_after(line, ",expires=");
      } else if (std::count(summed_fields.begin(), summed_fields.end(), name_of(line)) > 0) {
        sums[name_of(line)] += number_after(line, ":");
      }
    }
  }
  std::string text;
  for (const std::string_view line : lines_of(*first)) {
    if (is_database(line)) continue;
    const auto sum = sums.find(name_of(line));
    text += sum == sums.end() ? fmt::format("{}\r\n", line)
                              : fmt::format("{}:{}\r\n", sum->first, sum->second);
    if (line != "# Keyspace") continue;
    for (const auto& [name, counts] : databases) {
      text += fmt::format("{}:keys={},expires={},avg_ttl=0\r\n", name, counts.first, counts.second);
    }
  }
  return value_reply(text);
}

std::string present_info(const Client& client, Args words, std::string_view reply,
                         const Shared& shared) {
  if (is_error_reply(reply)) return std::string(reply);
  const std::map<std::string_view, std::string> own{
      {"redis_mode", "standalone"},
      {"server_mode", "standalone"},
      {"cluster_enabled", "0"},
      {"role", "master"},
      {"connected_slaves", "0"},
      {"tcp_port", std::to_string(client.endpoints().is_tls ? client.server().tls_port()
                                                            : client.server().port())},
      {"connected_clients", std::to_string(client.server().connected())}};
  std::string text;
  const auto begin_section = [&text] { text += text.empty() ? "" : "\r\n"; };
  for (const std::string_view line : lines_of(reply)) {
    if (names_a_node(line)) continue;
    if (line.starts_with('#')) begin_section();
    const auto field = own.find(name_of(line));
    text += field == own.end() ? fmt::format("{}\r\n", line)
                               : fmt::format("{}:{}\r\n", field->first, field->second);
  }
  if (asks_for_protection(words)) {
    begin_section();
    text += fmt::format("# Protection\r\nborrowed_connections:{}\r\n{}", shared.loans.load(),
                        shared.protection_info());
  }
  wire::Buffer buffer;
  wire::Reply(buffer, client.protocol).verbatim(text);
  return std::string(buffer.view());
}

}  // namespace seawall::proxy::remote
