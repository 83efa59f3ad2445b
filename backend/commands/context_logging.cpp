// What a Context does for the change log.

#include "backend/commands/context.h"
#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/worker.h"
#include "backend/types/hash.h"

namespace seawall::backend {

using wire::NumberText;

bool Context::logs() const { return engine.logs_changes; }

void Context::count_change() { ++worker.counts.changes; }

void Context::log_as(Args effect) {
  if (logs()) engine.change_log().add(*this, effect);
}

void Context::log_string(const Entry& entry) {
  if (!logs()) return;
  if (entry.deadline() == never) return log_as({"SET", entry.key(), entry.string()});
  log_as({"SET", entry.key(), entry.string(), "PXAT", NumberText(entry.deadline())});
}

void Context::log_field(std::string_view key, const Hash& hash, std::string_view field) {
  if (!logs()) return;
  log_as({"HSET", key, field, hash.get(field).value_or("")});
  if (hash.deadline(field) == never) return;
  log_as({"HPEXPIREAT", key, NumberText(hash.deadline(field)), "FIELDS", "1", field});
}

}  // namespace seawall::backend
