#include "proxy/upstream/remote/effects.h"

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/pipeline.h"
#include "wire/commands/keys.h"
#include "wire/commands/table.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

template <class Unit>
bool has_passed(std::string_view deadline) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return wire::parse_integer(deadline).value_or(INT64_MAX) <= now / Unit(1);
}

using wire::command_id;
namespace key_use = wire::key_use;

bool is_script(const wire::Command& command) {
  return (command.categories & wire::category::scripting) != 0 && command.has_keys();
}

/// Calls `visit` with the mark of each key, or of every key if the write does not name them.
template <class Visit>
void for_each_mark(WriteMarks& marks, const Request& request, Visit visit) {
  bool named = false;
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t /*use*/) {
    named = true;
    visit(marks.of(request.args[index]));
  });
  if (!named) visit(marks.every_key());
}

/// Whether the request takes away the key at `index`, if it succeeds.
bool removes(const Request& request, size_t index, uint16_t use) {
  switch (request.command->id) {
    case command_id("getdel"):
    case command_id("move"):
    case command_id("migrate"): return true;
    case command_id("rename"):
    case command_id("renamenx"): return index == 1;
    case command_id("expire"):
    case command_id("pexpire"): return wire::parse_integer(request.args[2]).value_or(1) <= 0;
    case command_id("expireat"): return has_passed<std::chrono::seconds>(request.args[2]);
    case command_id("pexpireat"): return has_passed<std::chrono::milliseconds>(request.args[2]);
    default: return (use & key_use::remove) != 0;
  }
}

enum class Outcome : uint8_t { nothing, stored, unknown };

/// What a successful write that is no plain removal has done to a key.
Outcome outcome_of(const Request& request, uint16_t use, std::string_view reply) {
  const bool declined = is_nil_reply(reply) || reply == ":0\r\n";
  switch (request.command->id) {
    case command_id("set"): {
      if (!declined) return Outcome::stored;
      const bool gets = wire::exact_use(*request.command, request.args, use) == use;
      return gets ? Outcome::unknown : Outcome::nothing;
    }
    case command_id("setnx"):
    case command_id("msetnx"):
    case command_id("hsetnx"):
    case command_id("renamenx"):
    case command_id("copy"): return declined ? Outcome::nothing : Outcome::stored;
    case command_id("expire"):
    case command_id("pexpire"):
    case command_id("persist"):
    case command_id("getex"):
    case command_id("expireat"):
    case command_id("pexpireat"): return Outcome::nothing;
    case command_id("hset"):
    case command_id("getset"): return Outcome::stored;
    default: break;
  }
  if (is_script(*request.command) || request.command->id == wire::unknown_command_id) {
    return Outcome::unknown;
  }
  if (use & key_use::erase) return declined ? Outcome::nothing : Outcome::unknown;
  // A write that answers for each field may have found none, or have expired the last.
  return declined || reply[0] == '*' ? Outcome::unknown : Outcome::stored;
}

bool only_retimes(const Request& request) {
  const std::string_view name = request.command->name;
  return name.find("expire") != name.npos || name == "persist" || name == "getex";
}

}  // namespace

void Effects::begin(Client* client, uint32_t db, const Request& request) const {
  if (shared_.marks) for_each_mark(*shared_.marks, request, WriteMarks::begin_write);
  if (!client || !shared_.observer) return;
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t use) {
    const bool deletes = removes(request, index, use);
    if (!(use & key_use::changes) || (!deletes && only_retimes(request))) return;
    shared_.observer->changing(static_cast<int>(db), request.args[index],
                               deletes ? Change::deleted : Change::stored);
  });
}

void Effects::end(Client* client, uint32_t db, const Request& request, std::string_view reply,
                  bool marked) const {
  if (shared_.marks) {
    if (!marked) for_each_mark(*shared_.marks, request, WriteMarks::begin_write);
    for_each_mark(*shared_.marks, request, [this](auto& mark) { shared_.marks->end_write(mark); });
  }
  if (client && shared_.observer && !reply.empty()) report(*client, db, request, reply);
}

void Effects::report(Client& client, uint32_t db, const Request& request,
                     std::string_view reply) const {
  const uint16_t id = request.command->id;
  const bool failed = is_error_reply(reply);
  // A script that fails may have written first.
  if (failed && reply != uncertain_reply &&
      (!is_script(*request.command) || reply.starts_with("-NOSCRIPT"))) {
    return;
  }
  if (id == command_id("flushdb")) return shared_.observer->flushed(db);
  if (id == command_id("flushall") || id == command_id("swapdb")) {
    return shared_.observer->flushed(std::nullopt);
  }
  wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t use) {
    if (!(use & key_use::changes)) return;
    const std::string_view key = request.args[index];
    if (removes(request, index, use)) {
      return shared_.observer->changed(client, static_cast<int>(db), key, Change::deleted);
    }
    const Outcome outcome = failed ? Outcome::unknown : outcome_of(request, use, reply);
    if (outcome == Outcome::stored) {
      shared_.observer->changed(client, static_cast<int>(db), key, Change::stored);
    } else if (outcome == Outcome::unknown && shared_.observer->heeds(static_cast<int>(db), key)) {
      ask_what_became_of(client, db, key);
    }
  });
}

void Effects::ask_what_became_of(Client& client, uint32_t db, std::string_view key) const {
  own_.ask({"EXISTS", key}, {.db = db},
           [this, writer = client.shared_from_this(), db, key = std::string(key)](auto reply) {
             shared_.observer->changed(*writer, static_cast<int>(db), key,
                                       reply == ":1\r\n" ? Change::stored : Change::deleted);
           });
}

}  // namespace seawall::proxy::remote
