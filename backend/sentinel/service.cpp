#include "backend/sentinel/service.h"

#include "backend/messaging/subscribing.h"
#include "wire/log.h"
#include "wire/process.h"
#include "wire/session/client.h"
#include "wire/session/handlers.h"
#include "wire/session/server.h"

namespace seawall::backend::sentinel {
namespace {

bool is_subscription(std::string_view name) {
  return name == "subscribe" || name == "psubscribe" || name == "unsubscribe" ||
         name == "punsubscribe";
}

/// Its state is saved as it changes, so no option makes a difference.
Status shut_down(wire::Client& client, Arguments args) {
  while (args.take("save") || args.take("nosave") || args.take("now") || args.take("force")) {
  }
  TRY(args.end());
  log::info("client {} asked for a shutdown", client.id());
  wire::request_shutdown();
  return {};
}

}  // namespace

Service::Service(Station& station) : station_(station), handlers_(wire::all_commands().size()) {
  for (const auto family : {query_commands(), control_commands()}) {
    for (const auto& [name, handler] : family) handlers_[wire::command_named(name)->id] = handler;
  }
  station.server.settings().mode = "sentinel";
  station.server.users().on_change = [&station](const wire::User& user) {
    station.pubsub.enforce(user);
  };
}

bool Service::serves(const wire::Command& command) const {
  const std::string_view family = command.name.substr(0, command.name.find('|'));
  if (command.name.ends_with("|help") || command.subcommands > 0) {
    return family == "sentinel" || family == "client" || family == "acl" || family == "command";
  }
  return handlers_[command.id] || wire::session_handler(command) || is_subscription(family) ||
         family == "shutdown";
}

wire::Progress Service::execute(wire::Client& client, const wire::Request& request) {
  Reply out = client.reply();
  const Status status = run(client, request, out);
  if (!status.ok()) client.reply().error(status.message());
  return wire::Progress::done;
}

Status Service::run(wire::Client& client, const wire::Request& request, Reply& out) {
  const wire::Command& command = *request.command;
  if (!serves(command) || (command.subcommands > 0 && request.args.size() > 1)) {
    return Error(wire::unknown_command_error(request));
  }
  if (client.activity.subscribed() && !out.resp3()) {
    if (const std::string error = wire::subscriber_objection(command); !error.empty()) {
      return Error(error);
    }
  }
  const Arguments args(command, request.args);
  if (const Handler handler = handlers_[command.id]) return handler(station_, args, out);
  if (command.name == "shutdown") return shut_down(client, args);
  if (is_subscription(command.name)) {
    const Topic topic = command.name.starts_with('p') ? Topic::pattern : Topic::channel;
    if (!command.name.ends_with("unsubscribe")) {
      return subscribe_and_confirm(station_.pubsub, client, topic, args, out);
    }
    unsubscribe_and_confirm(station_.pubsub, client, topic, args, out);
    return {};
  }
  TRY(wire::session_handler(command)(client, args, out));
  if (command.name == "acl|setuser" || command.name == "acl|deluser") {
    station_.users_changed = true;
    std::ignore = station_.sentinel.save();
  }
  return {};
}

void Service::reject(wire::Client& client, const wire::Request& /*request*/,
                     std::string_view error) {
  client.reply().error(error);
}

}  // namespace seawall::backend::sentinel
