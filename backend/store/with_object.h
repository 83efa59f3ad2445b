#pragma once

#include "backend/store/entry.h"
#include "backend/types/filter.h"
#include "backend/types/hash.h"
#include "backend/types/list.h"
#include "backend/types/set.h"
#include "backend/types/sorted_set.h"
#include "backend/types/stream.h"

namespace seawall::backend {

/// Calls `visit` with the object that an entry holds, or else gives what `for_string()` does.
template <class Visit, class ForString>
auto with_object(Entry& entry, Visit visit, ForString for_string) {
  switch (entry.type()) {
    case Type::list: return visit(entry.as<List>());
    case Type::set: return visit(entry.as<Set>());
    case Type::sorted_set: return visit(entry.as<SortedSet>());
    case Type::hash: return visit(entry.as<Hash>());
    case Type::stream: return visit(entry.as<Stream>());
    case Type::filter: return visit(entry.as<Filter>());
    default: return for_string();
  }
}

}  // namespace seawall::backend
