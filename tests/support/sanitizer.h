#pragma once

namespace seawall::test {

/// Whether the tests and the programs that they start are built under a sanitizer.
#ifdef SEAWALL_SANITIZED
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

}  // namespace seawall::test
