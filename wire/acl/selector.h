#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/request.h"
#include "wire/result.h"

namespace seawall::wire {

/// Why a request is not allowed.
struct Denial {
  /// From the least telling to the most.
  enum class Reason : uint8_t { command, key, channel, auth };

  Reason reason = Reason::command;
  /// The command, key or channel.
  std::string object;
};

/// One set of allowed commands, keys and channels. A user's request must fit one of them whole.
class Selector {
 public:
  /// It allows nothing but, if `all_channels`, every channel.
  explicit Selector(bool all_channels);

  /// Applies one of Redis's ACL rules, such as "+get", "-@admin", "%R~cache:*" or "&news".
  Status apply(std::string_view rule);

  std::optional<Denial> check(const Request& request) const;
  bool allows_channel(std::string_view channel, bool is_pattern) const;
  bool reads_every_key() const;
  bool allows_everything() const;

  /// The rules that make it again.
  std::string describe_commands() const;
  std::string describe_keys() const;
  std::string describe_channels() const;
  std::string describe() const;

 private:
  enum Access : uint8_t { read = 1, write = 2, read_write = 3 };
  struct KeyPattern {
    std::string glob;
    uint8_t access = read_write;
  };
  struct FirstArgument {
    uint16_t command = 0;
    std::string word;
  };

  Status apply_command_rule(std::string_view rule);
  Status add_keys(std::string_view rule);
  Status add_channels(std::string_view glob);
  void allow(const Command& command, bool allowed);
  bool allows_command(const Request& request) const;
  bool allows_key(std::string_view key, uint16_t use) const;

  /// By id.
  std::vector<bool> commands_;
  std::vector<FirstArgument> first_arguments_;
  std::vector<std::string> command_rules_{"-@all"};
  std::vector<KeyPattern> keys_;
  std::vector<std::string> channels_;
};

/// The bit of the ACL category with this name, in any letter case; 0 if there is none.
uint32_t category_named(std::string_view name);

}  // namespace seawall::wire
