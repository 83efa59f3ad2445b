#include "proxy/origin/origin.h"

#include "proxy/origin/http.h"
#include "proxy/origin/mysql.h"
#include "proxy/origin/postgres.h"
#include "proxy/origin/sql_origin.h"
#include "proxy/origin/sqlite.h"
#include "proxy/origin/transport.h"

namespace seawall::proxy {
namespace {

Result<SqlConnector> connector_for(const std::string& url, const std::filesystem::path& folder) {
  if (is_postgres_url(url)) return postgres_connector(url);
  if (is_mysql_url(url)) return mysql_connector(url);
  std::string_view file = url;
  if (!file.starts_with("sqlite:")) {
    return fail("the URL must start with postgresql://, mysql://, sqlite:, http:// or https://");
  }
  file.remove_prefix(file.find(':') + 1);
  if (file.starts_with("//")) file.remove_prefix(2);
  if (file.empty()) return fail("the URL names no file, as in sqlite:shop.db");
  return sqlite_connector(folder / file);
}

}  // namespace

Status check_origin_url(const std::string& url) {
  if (is_http_url(url)) return check_http_url(url);
  TRY(connector_for(url, {}));
  return {};
}

Result<std::unique_ptr<Origin>> open_origin(const OriginOptions& options) {
  if (is_http_url(options.url)) return open_http_origin(options);
  const SqlConnector connect = TRY(connector_for(secured_url(options), options.folder));
  return make_sql_origin(options, connect);
}

}  // namespace seawall::proxy
