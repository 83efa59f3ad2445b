#pragma once

#include "proxy/origin/origin.h"

namespace seawall::proxy {

Status check_http_url(const std::string& url);

/// An origin that GETs its URL with the id in the place of `{id}`. 200 is a value, 404 and 410 are
/// absent, and all else is an error; a redirect is never followed.
Result<std::unique_ptr<Origin>> open_http_origin(const OriginOptions& options);

}  // namespace seawall::proxy
