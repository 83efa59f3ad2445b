#include "proxy/upstream/remote/own_calls.h"

#include "proxy/guard/replies.h"
#include "proxy/upstream/remote/fan_out.h"
#include "wire/numbers.h"

namespace seawall::proxy::remote {
namespace {

/// Answers as SET does.
constexpr std::string_view store_hash = R"(
if ARGV[1] == 'keep' and redis.call('exists', KEYS[1]) == 1 then return false end
redis.call('del', KEYS[1])
for at = 3, #ARGV, 2 do redis.call('hset', KEYS[1], ARGV[at], ARGV[at + 1]) end
if ARGV[2] ~= '0' then redis.call('pexpire', KEYS[1], ARGV[2]) end
return redis.status_reply('OK'))";

/// A client's write may reach the node just before a store, over another link. But the guard hears
/// of it before it is sent, so asking again after the store finds it, and the key is then deleted.
class Storing final : public Job {
 public:
  Storing(Pipeline& own, uint32_t db, std::vector<Item> items,
          std::function<void(const std::vector<bool>&)> done)
      : own_(own),
        db_(db),
        items_(std::move(items)),
        stored_(items_.size()),
        done_(std::move(done)) {}

  static void start(const std::shared_ptr<Storing>& self) {
    for (size_t at = 0; at < self->items_.size(); ++at) {
      if (self->items_[at].still_wanted()) self->send(at, self);
    }
    self->own_.lane().loop().post([self] { self->count_down(); });
  }

  void take(size_t part, std::string_view reply, bool /*key_exists*/) override {
    const bool overtaken = !items_[part].still_wanted();
    stored_[part] = reply == "+OK\r\n" && !overtaken;
    if (overtaken && !is_nil_reply(reply)) {
      own_.ask({"DEL", items_[part].key}, {.db = db_}, [](std::string_view /*reply*/) {});
    }
    count_down();
  }

 private:
  void send(size_t at, std::shared_ptr<Job> self) {
    const Item& item = items_[at];
    const wire::NumberText ttl(int64_t{item.ttl.value_or(Millis()).count()});
    Views words{"SET", item.key, item.value};
    if (item.ttl) words.insert(words.end(), {"PX", ttl});
    if (!item.replace) words.emplace_back("NX");
    if (!item.fields.empty()) {
      words = {"EVAL", store_hash, "1", item.key, item.replace ? "replace" : "keep", ttl};
      for (const auto& field : item.fields) words.insert(words.end(), {field.first, field.second});
    }
    const Request request = Request::of(words);
    Call& call = own_.add(request, {.db = db_, .traits = traits_of(*request.command)});
    call.job = std::move(self);
    call.ticket = at;
    own_.launch(call);
    ++left_;
  }

  void count_down() {
    if (--left_ == 0) done_(stored_);
  }

  Pipeline& own_;
  uint32_t db_;
  std::vector<Item> items_;
  std::vector<bool> stored_;
  std::function<void(const std::vector<bool>&)> done_;
  /// One for each call, and one for `start`.
  size_t left_ = 1;
};

}  // namespace

void look(Pipeline& own, const Read& read, std::function<void(std::span<const Found>)> done) {
  const auto kept = std::make_shared<const wire::OwnedRequest>(read.words);
  const auto answer = [kept, read, done = std::move(done)](std::string_view reply,
                                                           bool key_exists = false) {
    std::vector<Found> found;
    std::string miss;
    find_keys({read.kind, read.db, read.protocol, kept->args()}, reply, key_exists, miss, found);
    done(found);
  };
  const Request request = kept->request();
  const Errand errand{static_cast<uint32_t>(read.db), read.protocol, read.kind,
                      traits_of(*request.command) | traits_of(read.kind)};
  if (own.lane().shared().cluster && crosses_slots(request)) {
    return split_by_slot(own, request, errand, answer);
  }
  own.ask(request, errand, job_of(answer));
}

void time_to_live(Pipeline& own, uint32_t db, std::string_view key,
                  std::function<void(std::optional<Millis>)> done) {
  own.ask({"PTTL", key}, {.db = db}, [done = std::move(done)](std::string_view reply) {
    const int64_t ttl = wire::parse_integer(reply.substr(1, reply.size() - 3)).value_or(-1);
    done(ttl < 0 ? std::nullopt : std::optional(Millis(ttl)));
  });
}

void store(Pipeline& own, uint32_t db, std::vector<Item> items,
           std::function<void(const std::vector<bool>&)> done) {
  Storing::start(std::make_shared<Storing>(own, db, std::move(items), std::move(done)));
}

void run(Pipeline& own, uint32_t db, const std::vector<Words>& commands,
         std::function<void(std::span<const wire::Value>)> done) {
  struct Results {
    std::vector<wire::Value> values;
    size_t left;
    std::function<void(std::span<const wire::Value>)> done;
  };
  if (commands.empty()) return done({});
  const auto results = std::make_shared<Results>(
      Results{std::vector<wire::Value>(commands.size()), commands.size(), std::move(done)});
  for (size_t at = 0; at < commands.size(); ++at) {
    const Done take = [results, at](std::string_view reply) {
      results->values[at] = wire::parse_value(reply).value_or(wire::Value());
      if (--results->left == 0) results->done(results->values);
    };
    const Views words(commands[at].begin(), commands[at].end());
    const Request request = Request::of(words);
    const Errand errand{.db = db, .traits = traits_of(*request.command)};
    if (!own.lane().shared().cluster || request.command->route != wire::Route::shards) {
      own.ask(request, errand, job_of(take));
    } else if (own.lane().topology().shards.empty()) {
      take(unavailable_reply("no primary is known"));
    } else {
      ask_every_shard(own, request, errand, take);
    }
  }
}

}  // namespace seawall::proxy::remote
