#include "proxy/origin/origin.h"

#include "proxy/origin/postgres.h"
#include "proxy/origin/sql_origin.h"
#include "proxy/origin/sqlite.h"

namespace seawall::proxy {
namespace {

Result<SqlConnector> connector_for(const std::string& url, const std::filesystem::path& folder) {
  if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
    return postgres_connector(url);
  }
  std::string_view file = url;
  if (!file.starts_with("sqlite:")) return fail("the URL must start with postgresql:// or sqlite:");
  file.remove_prefix(file.find(':') + 1);
  if (file.starts_with("//")) file.remove_prefix(2);
  if (file.empty()) return fail("the URL names no file, as in sqlite:shop.db");
  return sqlite_connector(folder / file);
}

}  // namespace

Status check_origin_url(const std::string& url) {
  TRY(connector_for(url, {}));
  return {};
}

Result<std::unique_ptr<Origin>> open_origin(const OriginOptions& options) {
  const SqlConnector connect = TRY(connector_for(options.url, options.folder));
  return make_sql_origin(options, connect);
}

}  // namespace seawall::proxy
