#include "proxy/config/profile.h"

#include <array>

namespace seawall::proxy {

std::span<const Profile> profiles() {
  using SecondRead = Profile::SecondRead;
  static constexpr std::array table{
      Profile{},
      // org.springframework.cache.support.NullValue, serialised by the JDK.
      Profile{.name = "spring",
              .marker = "aced00057372002b6f72672e737072696e676672616d65776f726b2e63616368652e737570"
                        "706f72742e4e756c6c56616c756500000000000000010200007870",
              .second_read = SecondRead::decides,
              .lock_suffix = "~lock"},
      // A pickled None.
      Profile{.name = "django",
              .marker = "80044e2e",
              .fills_if_missing = true,
              .second_read = SecondRead::closes},
      // An entry of nil that never expires, in the format of 7.1. After 1 s Rails gives up.
      Profile{.name = "rails",
              .marker = "001101000000000000f0bfffffffff040830",
              .max_wait = Millis(800)},
      // has() is a GET, and would be told that a key is gone.
      Profile{.name = "laravel", .refresh_early = false},
      // {"value":null}
      Profile{.name = "keyv", .marker = "7b2276616c7565223a6e756c6c7d"},
      // An asterisk.
      Profile{.name = "go-zero", .marker = "2a", .jitter = 0},
      Profile{.name = "dotnet", .second_read = SecondRead::completes},
  };
  return table;
}

}  // namespace seawall::proxy
