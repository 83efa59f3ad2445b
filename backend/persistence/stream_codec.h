#pragma once

#include "backend/persistence/value_codec.h"

namespace seawall::backend::rdb {

/// `format` is one of the stream formats.
Result<Stream> read_stream(Reader& in, Format format, const BlockLimits& limits);

}  // namespace seawall::backend::rdb
