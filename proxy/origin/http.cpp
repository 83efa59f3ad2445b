#include "proxy/origin/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <atomic>
#include <boost/algorithm/string/replace.hpp>

#include "proxy/origin/query_pool.h"
#include "proxy/origin/row_value.h"
#include "proxy/origin/url.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

constexpr std::string_view placeholder = "{id}";
constexpr size_t max_body = size_t{16} << 20;
constexpr size_t max_id = 2048;

/// Escaping cannot hide a dot, and many servers decode a path before they resolve it. So an id
/// that has a step such as ".." names no resource of ours, and is never sent.
bool can_name_a_resource(std::string_view id) {
  const auto steps = wire::split(id, "/\\;");
  return !steps.empty() && id.size() <= max_id &&
         std::none_of(steps.begin(), steps.end(), [](std::string_view step) {
           return step.find_first_not_of('.') == std::string_view::npos;
         });
}

/// One worker's handle, which keeps its connection open between requests.
class Fetcher {
 public:
  Result<Row> get(const std::string& url, const OriginOptions& origin, const Deadline& deadline) {
    std::string body;
    CURL* curl = handle_.get();
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "seawall");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (!origin.ca.empty()) {
      curl_easy_setopt(curl, CURLOPT_CAINFO, origin.ca.c_str());
      curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    }
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(origin.timeout.count()));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &deadline);
    const CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_OPERATION_TIMEDOUT || code == CURLE_ABORTED_BY_CALLBACK)
      return deadline.error();
    if (code == CURLE_WRITE_ERROR) return fail("the body is larger than {} MB", max_body >> 20);
    if (code != CURLE_OK) return Error(curl_easy_strerror(code));
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (status == 200) return Row{.outcome = Row::Outcome::value, .text = std::move(body)};
    if (status == 404 || status == 410) return Row();
    return fail("HTTP status {}", status);
  }

 private:
  static size_t append(char* bytes, size_t /*one*/, size_t size, void* target) {
    auto& body = *static_cast<std::string*>(target);
    if (body.size() + size > max_body) return 0;
    body.append(bytes, size);
    return size;
  }

  static int should_stop(void* deadline, curl_off_t /*a*/, curl_off_t /*b*/, curl_off_t /*c*/,
                         curl_off_t /*d*/) {
    return static_cast<const Deadline*>(deadline)->passed();
  }

  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

class HttpOrigin final : public Origin {
 public:
  explicit HttpOrigin(const OriginOptions& options)
      : options_(options), fetchers_(options.max_queries), pool_(options) {}

  void lookup(std::string /*rows*/, std::vector<std::string> ids,
              Done<std::vector<Row>> done) override {
    fetch(std::move(ids), false, std::move(done));
  }
  void load(std::string /*rows*/, RowShape shape, std::vector<std::string> ids,
            Done<std::vector<Row>> done) override {
    if (shape == RowShape::hash) return answer(std::move(done), "HTTP gives no hash");
    fetch(std::move(ids), true, std::move(done));
  }
  void list_ids(std::string /*rows*/, IdSink /*sink*/, Done<size_t> done) override {
    answer(std::move(done), "HTTP cannot list ids");
  }
  void query_ids(std::string /*query*/, IdSink /*sink*/, Done<size_t> done) override {
    answer(std::move(done), "HTTP cannot run a query");
  }
  void inspect(std::string /*rows*/, Done<RowsInfo> done) override {
    answer(std::move(done), {}, RowsInfo{.id_type = IdType::bytes, .value_columns = 1});
  }
  OriginLoad load_so_far() const override { return pool_.load_so_far(); }

 private:
  /// Its requests are submitted one after another on each of up to `max_queries` lanes, so that a
  /// large batch neither fills the queue nor times out in it.
  struct Batch {
    std::vector<std::string> ids;
    bool keep_values = false;
    Done<std::vector<Row>> done;
    std::vector<Row> rows{ids.size()};
    std::atomic<size_t> next = 0;
    std::atomic<size_t> lanes = 0;
    std::atomic<size_t> answered = 0;
    std::atomic<size_t> failed = 0;
  };

  template <class T>
  void answer(Done<T> done, const std::string& error, T value = {}) {
    pool_.submit(std::move(done), options_.timeout, [=](size_t, Deadline&) {
      return error.empty() ? Result<T>(value) : Error(error);
    });
  }

  void fetch(std::vector<std::string> ids, bool keep_values, Done<std::vector<Row>> done) {
    const size_t wanted = std::count_if(ids.begin(), ids.end(), can_name_a_resource);
    if (wanted == 0) return answer(std::move(done), {}, std::vector<Row>(ids.size()));
    const std::shared_ptr<Batch> batch(new Batch{std::move(ids), keep_values, std::move(done)});
    // Every lane has its first id before any can go on to take another.
    const size_t lanes = std::min(wanted, options_.max_queries);
    std::vector<size_t> firsts;
    while (firsts.size() < lanes) firsts.push_back(take_next(*batch));
    batch->lanes = lanes;
    for (const size_t position : firsts) request(batch, position);
  }

  static size_t take_next(Batch& batch) {
    size_t position = batch.next++;
    while (position < batch.ids.size() && !can_name_a_resource(batch.ids[position])) {
      position = batch.next++;
    }
    return position;
  }

  void request(const std::shared_ptr<Batch>& batch, size_t position) {
    const std::string url =
        boost::replace_all_copy(options_.url, placeholder, escape_for_url(batch->ids[position]));
    pool_.submit<Row>(
        [this, batch, position](Result<Row> row) { received(batch, position, std::move(row)); },
        options_.timeout,
        [this, url](size_t worker, Deadline& deadline) {
          return fetchers_[worker].get(url, options_, deadline);
        });
  }

  void received(const std::shared_ptr<Batch>& batch, size_t position, Result<Row> row) {
    ++(row.ok() ? batch->answered : batch->failed);
    if (row.ok() && !batch->keep_values) row->text = std::string();
    batch->rows[position] = row.ok() ? row.take() : failed_row(row.message());
    // An origin that fails this often is down, and is spared the rest.
    const bool give_up = batch->failed >= options_.max_queries + batch->answered;
    size_t next = take_next(*batch);
    if (next < batch->ids.size() && !give_up) return request(batch, next);
    for (; next < batch->ids.size(); next = take_next(*batch)) {
      batch->rows[next] = failed_row(pool_.named("too many requests have failed"));
    }
    if (--batch->lanes > 0) return;
    if (batch->answered == 0) return batch->done(Error(batch->rows[position].text));
    batch->done(std::move(batch->rows));
  }

  const OriginOptions options_;
  std::vector<Fetcher> fetchers_;
  QueryPool pool_;
};

}  // namespace

Status check_http_url(const std::string& url) {
  const size_t path = url.find_first_of("/?", url.find("//") + 2);
  const size_t id = url.find(placeholder);
  if (id == std::string::npos || id < path || url.find('#') < id) {
    return Error("the URL needs {id} in its path or its query, as in https://host/products/{id}");
  }
  const bool well_formed = parse_url(boost::replace_all_copy(url, placeholder, "1")).has_value();
  return well_formed ? Status() : Error("the URL is malformed");
}

Result<std::unique_ptr<Origin>> open_http_origin(const OriginOptions& options) {
  TRY(check_http_url(options.url));
  return std::make_unique<HttpOrigin>(options);
}

}  // namespace seawall::proxy
