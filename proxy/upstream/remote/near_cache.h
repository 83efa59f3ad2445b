#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "proxy/upstream/remote/pipeline.h"

namespace seawall::proxy::remote {

/// One thread's copies of the replies to hot reads. A copy is used only while its key's WriteMark
/// has the version that it had before the read was sent, so no thread has to be told of a write.
class NearCache {
 public:
  /// `own` makes the gateway's own calls.
  NearCache(Pipeline& own, size_t most_bytes);

  /// For a guarded read that is `client`'s running request. Says whether it has been answered, or
  /// sent with a job that keeps a copy; if not, the caller sends it.
  bool serve(Pipeline& client, const Request& request, const Errand& errand);
  /// Frees the copies that are no longer good.
  void sweep();

 private:
  /// What a copy answers. Strings are the same in every read and protocol, and have no `form`.
  struct Question {
    std::string_view key;
    std::string_view form;
    uint32_t db;
    WriteMarks::Mark* mark;
    uint64_t digest;
  };

  struct Copy {
    /// The key, the form, and the reply once it has come.
    std::string bytes;
    uint32_t key_size = 0;
    uint32_t form_size = 0;
    WriteMarks::Mark* mark = nullptr;
    uint64_t version = 0;
    /// Counts once no answer is owed.
    wire::Clock::time_point expires;
    uint8_t answers_owed = 0;

    std::string_view reply() const { return std::string_view(bytes).substr(key_size + form_size); }
  };

  std::optional<Question> question(std::string_view key, std::string_view form,
                                   const Errand& errand) const;
  /// Empty if there is no good copy.
  std::string_view find(const Question& question) const;
  bool is_good(const Copy& copy) const;
  bool serve_each_key(Client& client, Args keys, const Errand& errand);
  /// If true, the caller must read the key from its primary and `keep` the reply.
  bool begin_copy(const Question& question);
  void keep(uint64_t digest, std::string_view reply);
  /// Sends a question about TTLs, and ends the copy's life with the first of them.
  void limit_life(uint64_t digest, uint32_t db, Args question);
  void limit_life_by_fields(uint64_t digest, const Errand& errand, Args read);

  Pipeline& own_;
  Shared& shared_;
  const size_t most_bytes_;
  size_t bytes_ = 0;
  boost::unordered_flat_map<uint64_t, Copy> copies_;
  /// Parts of the digests of recent misses. A read that finds its own there is hot.
  std::vector<uint16_t> recent_;
};

}  // namespace seawall::proxy::remote
