#pragma once

#include "proxy/console.h"

/// What the page asks for. page/types.d.ts has the shapes.
namespace seawall::proxy {

std::string status_json(const Console& console);
std::string hot_keys_json(const Guard& guard);

}  // namespace seawall::proxy
