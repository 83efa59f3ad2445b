#pragma once

#include "backend/sentinel/instance.h"
#include "backend/sentinel/messages.h"

namespace seawall::backend::sentinel {

/// A primary or a replica. Its INFO is read, and a second connection hears the hellos on it.
class Node final : public Instance {
 public:
  /// How far a failover has come in pointing it at the new primary.
  enum class Progress : uint8_t { none, sent, syncing, done };

  using Instance::Instance;

  void hang_up() override;
  std::string_view type() const override { return is_primary() ? "master" : "slave"; }
  std::string name() const override;

  /// Whether the group takes it for the primary, whatever it says itself.
  bool is_primary() const;
  /// Whether it says that it is a replica of the group's primary.
  bool follows_primary() const;
  bool hears_hellos() const { return subscribed_; }

  /// Asks for its INFO now. Until that has come, it is not `is_fresh`.
  void refresh();
  bool is_fresh() const { return reports_read_ >= reports_wanted_; }
  /// Makes it a replica of `primary`, or a primary if that is null, and drops its clients so that
  /// they ask again where the primary is.
  void order_to_follow(const Node* primary);

  std::optional<Report> report;
  std::string info;
  Millis reported = -for_ever;
  /// Since then its reports have had the same role, and the same primary.
  Millis role_since = steady_since;
  /// It has followed the group's primary, and has neither restarted nor been the primary since.
  bool has_synced = false;
  Progress progress = Progress::none;
  Millis ordered = -for_ever;

 private:
  std::pair<std::string_view, std::string_view> login() const override;
  std::string_view name_for(std::string_view command) const override;
  Millis ping_period() const override;
  void follow_up() override;
  void on_pong(const wire::Value& reply) override;
  bool is_unfit() override;

  Millis info_period() const;
  void take_report(Report fresh);
  void subscribe();
  void unsubscribe();

  Millis info_asked_ = -for_ever;
  /// These count the questions, so that an answer to an earlier one is not taken for fresh.
  uint64_t reports_asked_ = 0;
  uint64_t reports_wanted_ = 1;
  uint64_t reports_read_ = 0;
  bool awaits_info_ = false;

  std::unique_ptr<Link> subscription_;
  bool subscribed_ = false;
  Millis last_message_ = -for_ever;
  Millis next_subscription_ = -for_ever;

  bool is_loading_ = false;
  std::optional<Millis> loading_since_restart_;
  bool has_killed_script_ = false;
};

}  // namespace seawall::backend::sentinel
