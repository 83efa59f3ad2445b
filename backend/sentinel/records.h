#pragma once

#include "backend/sentinel/group.h"
#include "wire/reply.h"

/// The maps that SENTINEL MASTER, REPLICAS and SENTINELS answer with.
namespace seawall::backend::sentinel {

void write_record(const Group& group, const Node& node, wire::Reply& out);
void write_record(const Group& group, const Fellow& fellow, wire::Reply& out);

}  // namespace seawall::backend::sentinel
