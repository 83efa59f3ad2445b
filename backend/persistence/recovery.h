#pragma once

#include "backend/commands/context.h"
#include "backend/persistence/log_folder.h"
#include "backend/persistence/rdb_file.h"

/// Reading the data files: at the start, and for --check-rdb and --check-aof.
namespace seawall::backend {

/// Alone, into an empty store.
Result<rdb::Loaded> load_rdb_file(Context& ctx, const Path& path, rdb::Expired expired);
/// Alone, into an empty store. Cuts a torn tail off, if `aof-load-truncated` allows.
Status load_log(Context& ctx, const LogFolder& folder);
/// Alone. Replaces all function libraries.
Status load_functions(Context& ctx, const rdb::Extras& extras);

/// These print what they find. `path` is a manifest or one file of a log.
Status check_rdb(const Path& path);
Status check_log(const Path& path, bool fix);

}  // namespace seawall::backend
