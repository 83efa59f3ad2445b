#pragma once

namespace seawall::test {

/// Whether the tests and the programs that they start are built under a sanitizer.
#ifdef SEAWALL_SANITIZED
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// What a test multiplies its times by, where the outcome depends on a server keeping up.
inline constexpr int slowdown = sanitized ? 4 : 1;

}  // namespace seawall::test
