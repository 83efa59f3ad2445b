#pragma once

#include "backend/commands/collections.h"
#include "backend/types/sorted_set.h"

namespace seawall::backend {

/// Writes an array of members, with their scores if asked: in pairs in RESP3, flat in RESP2.
class MemberList {
 public:
  MemberList(Reply& out, size_t count, bool with_scores) : out_(out), with_scores_(with_scores) {
    out.array(with_scores && !out.resp3() ? 2 * count : count);
  }

  void operator()(const ScoredMember& member) const {
    if (with_scores_ && out_.resp3()) out_.array(2);
    out_.bulk(member.name);
    if (with_scores_) out_.real(member.score);
  }

 private:
  Reply& out_;
  bool with_scores_;
};

/// ZADD's options, which GEOADD shares.
struct AddRules {
  bool only_new = false;
  bool only_known = false;
  bool only_greater = false;
  bool only_less = false;
  bool count_changed = false;
  bool increment = false;
};

/// Does what ZADD does once it has read its arguments, and replies.
Outcome add_members(Context& ctx, Reply& out, std::string_view key,
                    std::span<const ScoredMember> members, const AddRules& rules);

/// Stores a command's result, whose members are distinct and in order, and replies with its size.
Outcome store_members(Context& ctx, Reply& out, std::string_view key,
                      std::span<const ScoredMember> members, std::string_view event);

}  // namespace seawall::backend
