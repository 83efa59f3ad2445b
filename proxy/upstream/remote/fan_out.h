#pragma once

#include "proxy/upstream/remote/pipeline.h"

/// Commands that take several calls to make a cluster look like one server. The first error among
/// the replies is the whole command's.
namespace seawall::proxy::remote {

/// Whether the request's keys are in more than one slot.
bool crosses_slots(const Request& request);

/// MGET, MSET, DEL and their like: one call for each slot.
void split_by_slot(Pipeline& pipeline, const Request& request, Errand errand, Done done);

/// One call for each shard, of which there must be one. SCAN goes to the shard that its cursor
/// names.
void ask_every_shard(Pipeline& pipeline, const Request& request, Errand errand, Done done);

/// WAIT or WAITAOF, for all that has been written so far.
void wait_on_every_shard(Pipeline& pipeline, const Request& request, Errand errand, Millis blocks,
                         Done done);

}  // namespace seawall::proxy::remote
