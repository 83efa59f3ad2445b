#pragma once

#include "proxy/upstream/remote/pipeline.h"

/// The guard's Cache, on the pipeline that makes one thread's own calls.
namespace seawall::proxy::remote {

void look(Pipeline& own, const Read& read, std::function<void(std::span<const Found>)> done);
void time_to_live(Pipeline& own, uint32_t db, std::string_view key,
                  std::function<void(std::optional<Millis>)> done);
void store(Pipeline& own, uint32_t db, std::vector<Item> items,
           std::function<void(const std::vector<bool>&)> done);
void run(Pipeline& own, uint32_t db, const std::vector<Words>& commands,
         std::function<void(std::span<const wire::Value>)> done);

}  // namespace seawall::proxy::remote
