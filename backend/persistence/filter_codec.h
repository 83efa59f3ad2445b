#pragma once

#include "backend/persistence/value_codec.h"

/// Filters are stored as the values of a Redis module are, under a type name of Seawall's own.
namespace seawall::backend::rdb {

/// Fails with the module's name if it is another.
Result<Filter> read_module_value(Reader& in);

}  // namespace seawall::backend::rdb
