// SLOWLOG, LATENCY and MONITOR.

#include "backend/engine/diagnostics.h"

#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "backend/engine/statistics.h"

namespace seawall::backend {
namespace {

using Logs = Diagnostics::Logs;

/// A handler that works on the logs, under their lock.
template <Outcome (*handler)(Logs&, Arguments, Reply&)>
Outcome on_logs(Context& ctx, Arguments args, Reply& out) {
  return ctx.engine.diagnostics().with_logs([&](Logs& logs) { return handler(logs, args, out); });
}

Outcome slowlog_get(Logs& logs, Arguments args, Reply& out) {
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  const auto wanted = static_cast<size_t>(
      args.more()
          ? TRY(args.integer(-1, INT64_MAX, "ERR count should be greater than or equal to -1"))
          : 10);
  const size_t count = std::min(wanted, logs.slow.size());
  out.array(count);
  for (size_t index = 0; index < count; ++index) {
    const Diagnostics::SlowCommand& entry = logs.slow[index];
    out.array(6);
    for (const int64_t number : {entry.id, entry.unix_seconds, entry.microseconds})
      out.integer(number);
    out.array(entry.words.size());
    for (const std::string& word : entry.words) out.bulk(word);
    out.bulk(entry.address);
    out.bulk(entry.client_name);
  }
  return done;
}

Outcome slowlog_len(Logs& logs, Arguments /*args*/, Reply& out) {
  out.integer(std::ssize(logs.slow));
  return done;
}

Outcome slowlog_reset(Logs& logs, Arguments /*args*/, Reply& out) {
  logs.slow.clear();
  out.ok();
  return done;
}

Outcome latency_latest(Logs& logs, Arguments /*args*/, Reply& out) {
  out.array(logs.spikes.size());
  for (const auto& [event, spikes] : logs.spikes) {
    out.array(4);
    out.bulk(event);
    out.integer(spikes.samples.back().first);
    out.integer(spikes.samples.back().second);
    out.integer(spikes.worst);
  }
  return done;
}

Outcome latency_history(Logs& logs, Arguments args, Reply& out) {
  const auto found = logs.spikes.find(args[2]);
  const auto spikes = found == logs.spikes.end() ? Diagnostics::Spikes() : found->second;
  out.array(spikes.samples.size());
  for (const auto& [second, milliseconds] : spikes.samples) {
    out.array(2);
    out.integer(second);
    out.integer(milliseconds);
  }
  return done;
}

Outcome latency_graph(Logs& logs, Arguments args, Reply& out) {
  constexpr int64_t width = 60;
  const auto found = logs.spikes.find(args[2]);
  if (found == logs.spikes.end()) return fail("ERR No samples available for event '{}'", args[2]);
  const Diagnostics::Spikes& spikes = found->second;
  std::string graph = fmt::format("{} - all time high {} ms\n", args[2], spikes.worst);
  for (const auto& [second, milliseconds] : spikes.samples) {
    graph += fmt::format("{} {:>6} ms {:#<{}}\n", second, milliseconds, "",
                         1 + milliseconds * width / spikes.worst);
  }
  out.verbatim(graph);
  return done;
}

Outcome latency_doctor(Logs& logs, Arguments /*args*/, Reply& out) {
  std::string report;
  for (const auto& [event, spikes] : logs.spikes) {
    report += fmt::format("{}: {} latency spikes, the worst of {} ms.\n", event,
                          spikes.samples.size(), spikes.worst);
  }
  out.verbatim(report.empty()
                   ? "No spike is recorded. latency-monitor-threshold sets what is one.\n"
                   : report + "SLOWLOG GET shows the slow commands.\n");
  return done;
}

Outcome latency_reset(Logs& logs, Arguments args, Reply& out) {
  const Args events = args.rest();
  out.integer(std::erase_if(logs.spikes, [&](const auto& spikes) {
    return events.empty() || std::count(events.begin(), events.end(), spikes.first) > 0;
  }));
  return done;
}

void write_histogram(const CommandTotals& totals, Reply& out) {
  out.map(2);
  out.bulk("calls");
  out.integer(totals.calls);
  out.bulk("histogram_usec");
  const size_t mark = out.mark();
  size_t buckets = 0;
  uint64_t seen = 0;
  for (size_t bucket = 0; bucket < totals.histogram.size(); ++bucket) {
    if (totals.histogram[bucket] == 0) continue;
    seen += totals.histogram[bucket];
    out.integer(int64_t{1} << bucket);
    // Scaled from the calls that were timed to all of them.
    out.integer(static_cast<int64_t>(1.0L * seen * totals.calls / totals.in_histogram));
    ++buckets;
  }
  out.map_at(mark, buckets);
}

Outcome latency_histogram(Context& ctx, Arguments args, Reply& out) {
  const Args names = args.rest();
  const size_t mark = out.mark();
  size_t count = 0;
  for (const wire::Command& command : wire::all_commands()) {
    const auto names_it = [&](std::string_view name) {
      return wire::is_word(name, command.name) ||
             wire::is_word(name, command.name.substr(0, command.name.find('|')));
    };
    const CommandTotals totals = total_of(ctx, command);
    if (totals.in_histogram == 0) continue;
    if (!names.empty() && std::none_of(names.begin(), names.end(), names_it)) continue;
    out.bulk(command.name);
    write_histogram(totals, out);
    ++count;
  }
  out.map_at(mark, count);
  return done;
}

Outcome monitor(Context& ctx, Arguments /*args*/, Reply& out) {
  if (ctx.in_transaction) return Error("ERR MONITOR isn't allowed for DENY BLOCKING client");
  if (ctx.client.activity.monitoring) return done;
  ctx.engine.diagnostics().add_monitor(ctx.client);
  out.ok();
  return done;
}

}  // namespace

Family diagnostic_commands() {
  static constexpr Binding bindings[] = {
      {"slowlog|get", on_logs<slowlog_get>},         {"slowlog|len", on_logs<slowlog_len>},
      {"slowlog|reset", on_logs<slowlog_reset>},     {"latency|latest", on_logs<latency_latest>},
      {"latency|history", on_logs<latency_history>}, {"latency|graph", on_logs<latency_graph>},
      {"latency|doctor", on_logs<latency_doctor>},   {"latency|reset", on_logs<latency_reset>},
      {"latency|histogram", latency_histogram},      {"monitor", monitor}};
  return bindings;
}

}  // namespace seawall::backend
