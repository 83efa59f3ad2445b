#include "proxy/seawall_commands.h"

#include <fmt/format.h>

#include "proxy/config/explain.h"
#include "wire/numbers.h"
#include "wire/session/client.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

constexpr int64_t usual_hot_keys = 20;

constexpr auto help = std::to_array<std::string_view>({
    "SEAWALL STATS: the counters of the origins and of each rule.",
    "SEAWALL HOTKEYS [count]: the most read keys under any rule, with their estimated reads.",
    "SEAWALL EXPLAIN key: which rule takes the key, and what it would do.",
    "SEAWALL WARM rule: starts to warm the rule, named by its match or its position from 0.",
    "SEAWALL REBUILD rule: starts to rebuild the rule's filter.",
    "SEAWALL RELOAD: reads the configuration file again.",
});

}  // namespace

wire::Progress SeawallCommands::run(wire::Client& client, const wire::Request& request) const {
  if (request.command->name == "seawall|reload") return reload(client);
  wire::Reply out = client.reply();
  const Status status = answer(request, static_cast<int>(client.db), out);
  if (!status.ok()) out.error(status.message());
  return wire::Progress::done;
}

/// The client's next requests wait, so that they meet the new rules.
wire::Progress SeawallCommands::reload(wire::Client& client) const {
  console_.reload([waiting = client.shared_from_this(),
                   ticket = client.defer()](const Result<std::vector<std::string>>& outcome) {
    wire::Buffer reply;
    wire::Reply out(reply, wire::Protocol::resp2);
    if (!outcome.ok()) {
      out.error(fmt::format("ERR not reloaded: {}",
                            fmt::join(wire::split(outcome.message(), "\n"), "; ")));
    } else if (!outcome->empty()) {
      out.status(
          fmt::format("OK, but these changes need a restart: {}", fmt::join(*outcome, ", ")));
    } else {
      out.ok();
    }
    waiting->loop().post([waiting, ticket, bytes = std::string(reply.view())] {
      waiting->complete(ticket, bytes);
      waiting->resume();
    });
  });
  return wire::Progress::blocked;
}

Status SeawallCommands::answer(const wire::Request& request, int db, wire::Reply& out) const {
  const std::string_view name = request.command->name;
  if (name == "seawall|hotkeys") return hot_keys(request.args, out);
  if (name == "seawall|warm") return start(request.args[2], &Rule::warm, out);
  if (name == "seawall|rebuild") return start(request.args[2], &Rule::rebuild, out);
  if (name == "seawall|stats") {
    stats(out);
  } else if (name == "seawall|explain") {
    out.verbatim(explain(console_.setup()->config, db, request.args[2]));
  } else if (name == "seawall|help") {
    out.array(help.size());
    for (const std::string_view line : help) out.status(line);
  } else {
    return Error(wire::unknown_command_error(request));
  }
  return {};
}

OriginLoad SeawallCommands::origin_load() const {
  OriginLoad load;
  const std::shared_ptr<const Setup> setup = console_.setup();
  for (const auto& origin : setup->origins) {
    const OriginLoad own = origin.second->load_so_far();
    load.queries += own.queries;
    load.peak_queries += own.peak_queries;
  }
  return load;
}

std::string SeawallCommands::info() const {
  const OriginLoad load = origin_load();
  std::string info = fmt::format("origin_queries:{}\r\norigin_peak_queries:{}\r\n", load.queries,
                                 load.peak_queries);
  const Guard::Rules rules = console_.guard().rules();
  for (size_t position = 0; position < rules.size(); ++position) {
    const Rule* rule = rules[position].get();
    if (!rule) continue;
    info += fmt::format("rule{}", position);
    char separator = ':';
    for (const auto& [name, value] : rule->figures()) {
      info += fmt::format("{}{}={}", std::exchange(separator, ','), name, value);
    }
    info += "\r\n";
  }
  return info;
}

void SeawallCommands::stats(wire::Reply& out) const {
  const auto figure = [&](std::string_view name, uint64_t value) {
    out.bulk(name);
    out.integer(static_cast<int64_t>(value));
  };
  const OriginLoad load = origin_load();
  out.map(3);
  figure("origin_queries", load.queries);
  figure("origin_peak_queries", load.peak_queries);
  out.bulk("rules");
  const Guard::Rules rules = console_.guard().rules();
  out.array(rules.size() - std::count(rules.begin(), rules.end(), nullptr));
  for (const auto& rule : rules) {
    if (!rule) continue;
    const auto figures = rule->figures();
    out.map(figures.size() + 2);
    out.bulk("match");
    out.bulk(rule->config().match.text());
    figure("db", rule->config().db);
    for (const auto& [name, value] : figures) figure(name, value);
  }
}

Status SeawallCommands::hot_keys(wire::Args args, wire::Reply& out) const {
  if (args.size() > 3) return Error("ERR syntax error");
  const int64_t count =
      args.size() == 3 ? wire::parse_integer(args[2]).value_or(0) : usual_hot_keys;
  if (count < 1) return Error("ERR the count must be a positive integer");
  const std::vector<Guard::HotKey> hottest = console_.guard().hot_keys(count);
  out.array(hottest.size());
  for (const Guard::HotKey& hot : hottest) {
    out.array(2);
    out.bulk(hot.key);
    out.integer(static_cast<int64_t>(hot.reads));
  }
  return {};
}

Status SeawallCommands::start(std::string_view name, Status (Rule::*job)(),
                              wire::Reply& out) const {
  std::string objection = "does not exist; name a rule by its match, or its position from 0";
  bool started = false;
  const std::shared_ptr<const Setup> setup = console_.setup();
  const Guard::Rules rules = console_.guard().rules();
  for (size_t position = 0; position < rules.size(); ++position) {
    if (name != setup->config.rules[position].match.text() && name != std::to_string(position))
      continue;
    Rule* const rule = rules[position].get();
    const Status status = rule ? (rule->*job)() : Error("is off");
    started |= status.ok();
    if (!status.ok()) objection = status.message();
  }
  if (!started) return fail("ERR rule {} {}", log::quoted(name), objection);
  out.ok();
  return {};
}

}  // namespace seawall::proxy
