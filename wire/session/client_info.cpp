#include "wire/session/client_info.h"

#include "wire/acl/users.h"
#include "wire/session/client.h"

namespace seawall::wire {
namespace {

std::string flags_of(const Client& client) {
  const Activity& activity = client.activity;
  std::string flags;
  if (activity.monitoring) flags += 'O';
  if (activity.role != Role::client) flags += activity.role == Role::replica ? 'S' : 'M';
  if (activity.subscribed()) flags += 'P';
  if (activity.in_transaction()) flags += 'x';
  if (activity.blocked) flags += 'b';
  if (activity.tracking) flags += 't';
  if (client.endpoints().is_unix) flags += 'U';
  if (activity.reads_replicas) flags += 'r';
  if (activity.never_evicted) flags += 'e';
  return flags.empty() ? "N" : flags;
}

}  // namespace

std::string describe_client(const Client& client) {
  using namespace std::chrono_literals;
  const Activity& activity = client.activity;
  const Clock::time_point now = Clock::now();
  const Command* command = activity.last_command;
  const size_t input = activity.input_bytes;
  const size_t output = activity.output_bytes;
  // Tools split this line by Redis's fields, so those that have no meaning here stay, as 0.
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={} qbuf={} qbuf-free=0 argv-mem=0 multi-mem=0 rbs=0 rbp=0 obl=0 oll=0 omem={} "
      "tot-mem={} events={} cmd={} user={} redir={} resp={}",
      client.id(), client.endpoints().remote, client.endpoints().local, client.descriptor(),
      client.name(), (now - client.created()) / 1s, (now - activity.last_active.get()) / 1s,
      flags_of(client), client.db.get(), activity.channels.get(), activity.patterns.get(),
      activity.shard_channels.get(), activity.queued.get(), input, output,
      sizeof client + input + output, output > 0 ? "rw" : "r",
      command && command->id != unknown_command_id ? command->name : "NULL",
      client.shared_user()->name(), activity.redirect.get(),
      static_cast<int>(client.protocol.get()));
}

}  // namespace seawall::wire
