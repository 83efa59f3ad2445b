#pragma once

#include <span>
#include <string_view>

#include "proxy/config/duration.h"

namespace seawall::proxy {

/// What a framework does with its cache, and the defaults that suit it.
struct Profile {
  /// What it means when a connection reads a key again after a nil.
  enum class SecondRead : uint8_t {
    ordinary,
    decides,   ///< It checks again under a lock, and loads only after a second nil.
    closes,    ///< It reads back what it stored, and never fills.
    completes  ///< An HGET for the data follows an HMGET for the rest; they are one read.
  };

  std::string_view name = "plain";
  /// Its cached null, in hex; empty if it has none.
  std::string_view marker;
  Millis max_wait{2000};
  double jitter = 0.1;
  bool refresh_early = true;
  /// It fills with SET NX, which would fail after an early refresh.
  bool fills_if_missing = false;
  SecondRead second_read = SecondRead::ordinary;
  /// Keys that end with this are its locks.
  std::string_view lock_suffix;

  bool operator==(const Profile&) const = default;
};

std::span<const Profile> profiles();

}  // namespace seawall::proxy
