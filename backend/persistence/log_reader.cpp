#include "backend/persistence/log_reader.h"

#include <algorithm>

#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "wire/commands/table.h"
#include "wire/log.h"

namespace seawall::backend {
namespace {

using wire::command_id;
using wire::Request;

void prefetch(const Context& ctx, std::span<Request> requests) {
  for (Request& request : requests) {
    if (request.command->keys[0].first != 1 || request.args.size() < 2) continue;
    const uint64_t hash = request.key_hash = hash_key(request.args[1]);
    ctx.keyspace.table_for(ctx.db, hash).entries().prefetch_bucket(hash);
  }
  for (const Request& request : requests) {
    if (const uint64_t hash = request.key_hash) {
      ctx.keyspace.table_for(ctx.db, hash).prefetch_entry(hash);
    }
  }
}

/// Whether a command was understood, and failed only on the data that it met. A writable replica,
/// or a hand that cut a FLUSHALL out of the log, may have changed that data.
bool is_about_the_data(std::string_view error) {
  static constexpr std::string_view phrases[] = {"no such key",
                                                 "index out of range",
                                                 "not found",
                                                 "exists",
                                                 "key to exist",
                                                 "value is not",
                                                 "would overflow",
                                                 "NaN",
                                                 "is full",
                                                 "largest size",
                                                 "smaller than the target stream",
                                                 "exhausted"};
  return !error.starts_with("ERR") || std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return error.find(phrase) != std::string_view::npos;
  });
}

struct Skipped {
  size_t count = 0;
  std::string first;
};

Status run(Context& ctx, const Request& request, wire::Buffer& replies, Skipped& skipped) {
  replies.clear();
  Reply out(replies, wire::Protocol::resp2);
  ctx.key_hash = request.key_hash;
  if (ctx.key_hash != 0) ctx.hashed_key = request.args[1];
  const Outcome outcome = ctx.engine.invoke(ctx, request, out);
  // Redis before version 7 logged whole scripts, also those that failed halfway.
  if (outcome.ok() || request.command->is(wire::flag::no_mandatory_keys)) return {};
  std::string failure =
      fmt::format("{} fails here: {}", request.command->name, log::quoted(outcome.message()));
  if (!is_about_the_data(outcome.message())) return Error(failure);
  if (skipped.count++ == 0) skipped.first = std::move(failure);
  return {};
}

Status check_known(const Engine& engine, const Request& request) {
  const wire::Command& command = *request.command;
  if (engine.serves(command) && command.subcommands == 0 && command.accepts(request.args.size())) {
    return {};
  }
  return fail("it has the command {}, which Seawall does not know in that form",
              log::quoted(request.args[0], 40));
}

}  // namespace

Status LogReader::read(std::string_view input, const Apply& apply,
                       const std::function<void(std::span<Request>)>& look_ahead) {
  while (parsed_ < input.size()) {
    const size_t start = parsed_;
    const std::string_view rest = input.substr(start);
    if (rest[0] == '#' || rest[0] == '\r' || rest[0] == '\n') {
      // An annotation, such as a timestamp, or an empty line that an editor left.
      const size_t end = rest.find('\n');
      if (end == std::string_view::npos) break;
      parsed_ += end + 1;
      if (!in_transaction_) applied_ = parsed_;
      continue;
    }
    if (rest[0] != '*') return fail("a command starts with {}", log::quoted(rest, 16));
    const auto outcome = parser_.parse(rest, {.max_bulk = UINT32_MAX}, batch_);
    if (!outcome.error.empty()) return fail("a command is damaged: {}", outcome.error);
    if (outcome.skipped > 0) return Error("a command has no words");
    const std::span<Request> requests = batch_.requests();
    if (requests.empty()) break;
    if (look_ahead) look_ahead(requests);
    for (size_t index = 0; index < requests.size(); ++index) {
      TRY(take(requests[index], apply));
      parsed_ = start + batch_.end_of(index);
      if (!in_transaction_) applied_ = parsed_;
    }
  }
  return {};
}

Status LogReader::take(const Request& request, const Apply& apply) {
  if (!request.raw.ends_with("\r\n")) {
    return Error("a command does not end in CRLF, as if an editor had changed the line ends");
  }
  switch (request.command->id) {
    case command_id("multi"):
      if (std::exchange(in_transaction_, true)) return Error("a MULTI comes inside another");
      return {};
    case command_id("exec"):
      if (!std::exchange(in_transaction_, false)) return Error("an EXEC comes without MULTI");
      TRY(apply(transaction_.requests()));
      transaction_.clear();
      return {};
    default:
      if (!in_transaction_) return apply({&request, 1});
      if (!request.command->accepts(request.args.size())) {
        return Error(wire::arity_error(*request.command));
      }
      transaction_.add(request, 0);
      return {};
  }
}

size_t LogReader::take_applied() {
  parsed_ -= applied_;
  return std::exchange(applied_, 0);
}

Status replay(Context& ctx, LogReader& reader, std::string_view input,
              const std::function<bool(const Request&)>& filter) {
  ctx.replaying = ctx.in_transaction = true;
  wire::Buffer replies;
  Skipped skipped;
  const auto apply = [&](LogReader::Requests unit) -> Status {
    for (const Request& request : unit) TRY(check_known(ctx.engine, request));
    const ChangeLog::Unit together(ctx);
    for (const Request& request : unit) {
      if (!filter || filter(request)) TRY(run(ctx, request, replies, skipped));
    }
    return {};
  };
  Status status = reader.read(input, apply, [&](std::span<Request> next) { prefetch(ctx, next); });
  ctx.replaying = ctx.in_transaction = false;
  ctx.key_hash = 0;
  if (skipped.count > 0) {
    log::warning("skipped {} logged commands that do not fit the data; the first, {}",
                 skipped.count, skipped.first);
  }
  return status;
}

}  // namespace seawall::backend
