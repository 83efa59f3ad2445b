#include "proxy/upstream/remote/facade.h"

#include <algorithm>

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/info.h"
#include "wire/acl/users.h"
#include "wire/commands/table.h"
#include "wire/session/client.h"
#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

using wire::command_id;

enum class Screen : uint8_t { none, cluster, node, script, sort, settings, debugger };

Screen screen_of(const wire::Command& command) {
  if (command.name.starts_with("cluster")) return Screen::cluster;
  if (command.categories & wire::category::scripting && command.has_keys()) return Screen::script;
  switch (command.id) {
    case command_id("asking"):
    case command_id("readonly"):
    case command_id("readwrite"): return Screen::cluster;
    case command_id("failover"):
    case command_id("psync"):
    case command_id("replconf"):
    case command_id("replicaof"):
    case command_id("shutdown"):
    case command_id("slaveof"):
    case command_id("sync"): return Screen::node;
    case command_id("sort"):
    case command_id("sort_ro"): return Screen::sort;
    case command_id("config|set"): return Screen::settings;
    case command_id("script|debug"): return Screen::debugger;
    default: return Screen::none;
  }
}

bool is_secret(std::string_view setting) {
  const std::string name = wire::lower(setting);
  return name.ends_with("pass") || name.ends_with("auth") || name.ends_with("password") ||
         name.ends_with("secret") || name == "masteruser" || name == "primaryuser";
}

bool sorts_by_other_keys(Args words) {
  for (size_t at = 2; at + 1 < words.size(); ++at) {
    const bool follows = wire::is_word(words[at], "by") || wire::is_word(words[at], "get");
    if (follows && words[at + 1].find('*') != std::string_view::npos) return true;
  }
  return false;
}

/// CONFIG GET's reply, with every secret as an empty string, and no sign of a cluster.
std::string present_settings(std::string_view reply) {
  std::string shown(reply.substr(0, reply.find('\n') + 1));
  reply.remove_prefix(shown.size());
  for (wire::Element name; wire::take_element(reply, name) == wire::Parsed::complete;) {
    const std::string_view value = wire::take_reply(reply);
    shown += value_reply(name.text);
    shown += is_secret(name.text)             ? "$0\r\n\r\n"
             : name.text == "cluster-enabled" ? "$2\r\nno\r\n"
                                              : value;
  }
  return shown;
}

}  // namespace

bool is_screened(const wire::Command& command) { return screen_of(command) != Screen::none; }

std::string objection(Client& client, const Request& request) {
  const Args words = request.args;
  switch (screen_of(*request.command)) {
    case Screen::none: break;
    case Screen::cluster: return "ERR This instance has cluster support disabled";
    case Screen::debugger:
      if (wire::is_word(words[2], "no")) break;
      [[fallthrough]];
    case Screen::node:
      return fmt::format("ERR '{}' is not passed on by the gateway: send it to the node itself",
                         request.command->name);
    case Screen::script:
      if (client.user().is_unrestricted()) break;
      return "NOPERM a script runs on the backend under the gateway's login, so only a user with "
             "every permission may run one";
    case Screen::sort:
      if (!sorts_by_other_keys(words) || client.permissions().reads_every_key(request)) break;
      return "ERR BY and GET options of SORT denied due to insufficient ACL permissions.";
    case Screen::settings:
      for (size_t at = 2; at < words.size(); at += 2) {
        if (is_secret(words[at]))
          return "ERR the backend's logins cannot be set through the gateway";
      }
  }
  return {};
}

bool is_presented(const wire::Command& command) {
  return command.id == command_id("info") || command.id == command_id("config|get") ||
         command.id == command_id("role");
}

std::string present(const Client& client, const Request& request, std::string_view reply,
                    const Shared& shared) {
  if (is_error_reply(reply)) return std::string(reply);
  if (request.command->id == command_id("info")) {
    return present_info(client, request.args, reply, shared);
  }
  if (request.command->id == command_id("config|get")) return present_settings(reply);
  const auto role = wire::parse_value(reply);
  const int64_t offset = role && role->items.size() > 1 ? role->items[1].integer : 0;
  return fmt::format("*3\r\n$6\r\nmaster\r\n:{}\r\n*0\r\n", offset);
}

}  // namespace seawall::proxy::remote
