#pragma once

#include <chrono>
#include <span>
#include <string_view>

namespace seawall::loadtest {

/// One way for a cache to fail its database. Readers ask for random ids of a range.
struct Scenario {
  using Millis = std::chrono::milliseconds;
  /// What goes wrong while they read.
  enum class Event { none, update, origin_outage, backend_outage };

  std::string_view name;
  std::string_view story;
  /// The keys of the rule that answers it, besides `match`.
  std::string_view protection;

  size_t readers = 200;
  size_t first_id = 1;
  size_t last_id = 1;
  /// Whether all ids are cached, in one go, just before the readers start.
  bool starts_cached = false;
  Millis ttl{};
  Millis query_time{};
  /// A reader stops after this many reads, or after `duration`.
  size_t reads = SIZE_MAX;
  Millis duration = std::chrono::hours(1);
  /// The mean pause between a reader's reads.
  Millis pause{};
  Event event = Event::none;
  Millis event_after{};

  bool is_outage() const { return event == Event::origin_outage || event == Event::backend_outage; }
  bool has_filter() const { return protection.find("filter") != std::string_view::npos; }
  bool needs_origin() const { return has_filter() || event == Event::origin_outage; }
};

std::span<const Scenario> scenarios();

}  // namespace seawall::loadtest
