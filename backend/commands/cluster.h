#pragma once

#include "backend/cluster/cluster.h"
#include "backend/engine/engine.h"

/// For the handlers of CLUSTER, which are bound only in a cluster.
namespace seawall::backend {

inline const cluster::View& view_of(const Context& ctx) { return ctx.engine.cluster()->view(); }

inline Result<const cluster::Node*> named_node(const Context& ctx, std::string_view name) {
  const auto id = cluster::NodeId::parse(name);
  if (const cluster::Node* node = id ? view_of(ctx).find(*id) : nullptr) return node;
  return fail("ERR Unknown node {}", name);
}

}  // namespace seawall::backend
