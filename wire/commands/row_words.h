#pragma once

#include "wire/commands/command.h"

/// The shorthand in which the rows of the command table are written.
namespace seawall::wire::rows {

namespace acl = category;

using namespace flag;

inline constexpr uint32_t grows = write | denyoom;
inline constexpr uint32_t anytime = loading | stale;
inline constexpr uint32_t control = noscript | anytime;
inline constexpr uint32_t reshapes = admin | exclusive | stale | no_async_loading;
inline constexpr uint32_t script = noscript | stale | skip_monitor | no_mandatory_keys | exclusive;

inline constexpr Route by_key = Route::key;
inline constexpr Route split = Route::split;
inline constexpr Route shards = Route::shards;
inline constexpr Route pinned = Route::pinned;
inline constexpr Route local = Route::local;

inline constexpr uint16_t peeks = key_use::read_only;
inline constexpr uint16_t reads = key_use::read_only | key_use::access;
inline constexpr uint16_t caches = key_use::read_write | key_use::access;
inline constexpr uint16_t edits = caches | key_use::update;
inline constexpr uint16_t merges = caches | key_use::insert;
inline constexpr uint16_t pops = caches | key_use::erase;
inline constexpr uint16_t updates = key_use::read_write | key_use::update;
inline constexpr uint16_t inserts = key_use::read_write | key_use::insert;
inline constexpr uint16_t trims = key_use::read_write | key_use::erase;
inline constexpr uint16_t replaces = key_use::overwrite | key_use::update;
inline constexpr uint16_t creates = key_use::overwrite | key_use::insert;
inline constexpr uint16_t deletes = key_use::remove | key_use::erase;
inline constexpr uint16_t channel = key_use::not_key;

constexpr KeySpec keys(uint16_t use, int8_t first, int8_t last, int8_t step = 1) {
  return {use, KeySpec::Find::range, first, last, step};
}
constexpr KeySpec key(uint16_t use, int8_t at = 1) { return keys(use, at, at); }
constexpr KeySpec counted(uint16_t use, int8_t at) { return {use, KeySpec::Find::counted, at}; }
constexpr KeySpec streams(uint16_t use) { return {use, KeySpec::Find::streams, 1}; }
constexpr KeySpec stored(int8_t options) { return {replaces, KeySpec::Find::stored, options}; }
constexpr KeySpec migrated() { return {pops, KeySpec::Find::migrated, 3}; }

}  // namespace seawall::wire::rows
