#pragma once

#include "backend/store/keyspace.h"
#include "wire/commands/keys.h"
#include "wire/request.h"

namespace seawall::backend {

/// What must be held for some requests to run as one: the stripes of their keys, or the gate.
struct LockPlan {
  void add(const wire::Request& request) {
    alone |= request.command->is(wire::flag::exclusive);
    wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t use) {
      if (use == wire::key_use::not_key) return;
      const bool hashed = index == 1 && request.key_hash != 0;
      stripes.add(Keyspace::stripe_of(hashed ? request.key_hash : hash_key(request.args[index])));
      fills |= may_fill(use);
    });
  }

  /// Whether using a key this way could give a blocked client what it waits for.
  static bool may_fill(uint16_t use) {
    return use & (wire::key_use::insert | wire::key_use::update);
  }

  StripeSet stripes;
  bool alone = false;
  bool fills = false;
};

}  // namespace seawall::backend
