#include "proxy/origin/url.h"

#include <curl/curl.h>

#include <memory>

#include "wire/text.h"

namespace seawall::proxy {
namespace {

/// Takes over a string that libcurl made.
std::string adopt(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return text ? text : "";
}

}  // namespace

std::optional<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&url](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, CURLU_URLDECODE);
    return adopt(value);
  };
  Url parts{part(CURLUPART_USER), part(CURLUPART_PASSWORD), part(CURLUPART_HOST),
            part(CURLUPART_PORT), part(CURLUPART_PATH)};
  const std::string query = part(CURLUPART_QUERY);
  for (const std::string_view option : wire::split(query, "&")) {
    const size_t name_size = std::min(option.find('='), option.size());
    parts.options.emplace(option.substr(0, name_size),
                          option.substr(std::min(name_size + 1, option.size())));
  }
  return parts;
}

std::string escape_for_url(std::string_view text) {
  if (text.empty()) return {};
  return adopt(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

}  // namespace seawall::proxy
