#pragma once

#include "proxy/origin/origin.h"

namespace seawall::proxy {

/// The origin's URL, with the options that make a database's connections use TLS and verify the
/// server. They are added unless the URL decides that itself, or the server is on this machine and
/// no authority is named: there nobody can come between, and few servers have a certificate.
std::string secured_url(const OriginOptions& origin);

}  // namespace seawall::proxy
