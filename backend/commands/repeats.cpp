#include "backend/commands/repeats.h"

namespace seawall::backend {

void Repeats::note(const void* stored, size_t bytes) {
  (seen_.insert(stored).second ? distinct_ : repeated_) += bytes;
}

Error Repeats::excess() {
  return fail("ERR the request would go through the same data again and again, for over {} MB",
              most_bytes >> 20);
}

}  // namespace seawall::backend
