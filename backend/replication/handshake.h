#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/replication/position.h"
#include "wire/result.h"

namespace seawall::backend {

/// A replica's side of the protocol, from the login until the change log flows. It does no I/O.
class Handshake {
 public:
  using Words = std::vector<std::string>;

  struct Offer {
    std::string announced_ip;
    int64_t announced_port = 0;
    /// Where the replica's data stands, if it knows.
    std::optional<Position> position;
    /// Asks the other side, a replica until now, to become the primary.
    bool failover = false;
  };

  struct Step {
    enum class Kind : uint8_t {
      nothing,
      /// Send `request()`.
      ask,
      /// The log goes on where the replica stands, under `position().id`. The handshake is over.
      resumed,
      /// A snapshot of `position()` will come.
      snapshot_announced,
      snapshot_bytes,
      /// With the last bytes. The handshake is over.
      snapshot_ended,
    };

    /// How much of the input it took; 0 if more must come first.
    size_t used = 0;
    Kind kind = Kind::nothing;
    std::string_view bytes;
  };

  explicit Handshake(Offer offer) : offer_(std::move(offer)) {}

  /// To send first.
  std::vector<Words> introduction() const;
  Words request() const;
  Result<Step> take(std::string_view input);
  const Position& position() const { return position_; }

 private:
  enum class Stage : uint8_t { introducing, asking, awaiting_snapshot, receiving };

  Result<Step::Kind> take_line(std::string_view line);
  Result<Step::Kind> take_answer(std::string_view line);
  Step take_snapshot(std::string_view input);

  Offer offer_;
  Stage stage_ = Stage::introducing;
  size_t replies_ = 0;
  Position position_;
  /// A snapshot comes with its size, or else ends in a mark.
  uint64_t missing_ = 0;
  std::string end_mark_;
};

}  // namespace seawall::backend
