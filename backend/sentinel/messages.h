#pragma once

#include "backend/sentinel/world.h"

/// What a sentinel hears from nodes and from other sentinels.
namespace seawall::backend::sentinel {

inline constexpr std::string_view hello_channel = "__sentinel__:hello";
inline constexpr size_t id_size = 40;

bool is_id(std::string_view text);
/// Refuses an epoch so high that counting on from it could overflow.
std::optional<int64_t> parse_epoch(std::string_view text);

/// A sentinel's word of who it is, and of whom it takes for one group's primary.
struct Hello {
  std::string_view host;
  uint16_t port = 0;
  std::string_view id;
  int64_t current_epoch = 0;
  std::string_view group;
  std::string_view primary_host;
  uint16_t primary_port = 0;
  int64_t config_epoch = 0;

  static std::optional<Hello> parse(std::string_view text);
  std::string text() const;
};

/// Whom a sentinel last voted for, and when. After a restart it knows only when.
struct Vote {
  std::string leader;
  int64_t epoch = 0;
};

/// What a node's INFO says.
struct Report {
  std::string run_id;
  bool is_primary = false;
  int64_t offset = 0;
  std::vector<std::pair<std::string, uint16_t>> replicas;

  std::string primary_host;
  int64_t primary_port = 0;
  bool link_up = false;
  /// Negative if the link has never been up.
  Millis link_down_for = 0;
  int64_t priority = 100;
  bool announced = true;

  /// A primary tells no priority, so it keeps the one of its `earlier` report. Empty if the text
  /// names no role.
  static std::optional<Report> parse(std::string_view info, const Report& earlier);
};

}  // namespace seawall::backend::sentinel
