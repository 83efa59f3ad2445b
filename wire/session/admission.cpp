#include "wire/session/admission.h"

#include "wire/log.h"
#include "wire/session/client_info.h"
#include "wire/session/server.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

std::string denial_error(const Denial& denial) {
  constexpr std::string_view start = "NOPERM this user has no permissions to";
  if (denial.reason == Denial::Reason::command) {
    return fmt::format("{} run the '{}' command", start, denial.object);
  }
  return fmt::format("{} access one of the {} used as arguments", start,
                     denial.reason == Denial::Reason::key ? "keys" : "channels");
}

/// Empty if there is no objection.
std::string objection(Client& client, const Request& request) {
  const Command& command = *request.command;
  const bool unknown =
      command.id == unknown_command_id || (command.subcommands > 0 && request.args.size() > 1);
  // A client that came while no password was needed stays in; one that came before may join it.
  if (!client.authenticated() && client.user().is_open()) client.log_out();
  if (unknown) {
    // A backend may know it. But its keys are unknown here, so no restricted user may try.
    const bool may_try = client.authenticated() && client.user().is_unrestricted();
    return may_try ? "" : unknown_command_error(request);
  }
  if (!command.accepts(request.args.size())) {
    return client.server().service().serves(command) ? arity_error(command)
                                                     : unknown_command_error(request);
  }
  if (command.is(flag::no_auth)) return "";
  if (!client.authenticated()) return "NOAUTH Authentication required.";
  const auto denial =
      check_access(client, request, client.activity.in_transaction() ? "multi" : "toplevel");
  return denial ? denial_error(*denial) : "";
}

}  // namespace

bool admit(Client& client, const Request& request) {
  // A web page can make a browser send a request here, with commands in its body.
  if (is_word(request.args[0], "post") || is_word(request.args[0], "host:")) {
    client.kill("it sent an HTTP request");
    return false;
  }
  const std::string error = objection(client, request);
  if (!error.empty()) client.server().service().reject(client, request, error);
  return error.empty();
}

std::optional<Denial> check_access(Client& client, const Request& request,
                                   std::string_view context) {
  if (client.user().is_unrestricted()) return std::nullopt;
  std::optional<Denial> denial = client.permissions().check(request);
  if (denial) log_denial(client, *denial, context, client.user().name());
  return denial;
}

void log_denial(Client& client, const Denial& denial, std::string_view context,
                std::string_view user) {
  client.server().users().denials().add(
      {denial, context, std::string(user), describe_client(client), client.loop().now()});
}

}  // namespace seawall::wire
