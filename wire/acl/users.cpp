#include "wire/acl/users.h"

#include "wire/files.h"
#include "wire/text.h"

namespace seawall::wire {
namespace {

constexpr std::string_view default_name = "default";

Permissions full_access() {
  Permissions permissions(true);
  constexpr std::array<std::string_view, 4> rules{"on", "nopass", "~*", "+@all"};
  std::ignore = permissions.apply(rules);
  return permissions;
}

Status check_name(std::string_view name) {
  if (name.find_first_of(std::string_view(" \t\r\n\v\f\0", 7)) == name.npos) return {};
  return Error("Usernames can't contain spaces or null characters");
}

/// Reads "user NAME RULE..." into `users`. Passwords may hold quotes, so only blanks separate.
Status read_user(std::string_view line, bool all_channels,
                 std::map<std::string, Permissions, std::less<>>& users) {
  const std::vector<std::string_view> words = split(line, " \t");
  if (words.empty() || words[0].starts_with('#')) return {};
  if (words.size() < 2 || !is_word(words[0], "user")) {
    return Error("a line starts with the word 'user' and a name");
  }
  const auto [user, fresh] = users.emplace(words[1], Permissions(all_channels));
  if (!fresh) return fail("duplicate user '{}'", words[1]);
  return user->second.apply(Args(words).subspan(2));
}

}  // namespace

User::User(std::string name, Permissions permissions) : name_(std::move(name)) {
  replace(std::move(permissions));
}

bool User::is_open() const {
  const auto current = permissions();
  return current->enabled() && !current->needs_password();
}

std::shared_ptr<const Permissions> User::permissions() const {
  const std::lock_guard lock(mutex_);
  return permissions_;
}

void User::replace(Permissions permissions) {
  const std::lock_guard lock(mutex_);
  permissions_ = std::make_shared<const Permissions>(std::move(permissions));
  unrestricted_ = permissions_->selectors().front().allows_everything();
  ++version_;
}

Users::Users() : default_(std::make_shared<User>(std::string(default_name), full_access())) {
  users_.emplace(default_name, default_);
}

std::shared_ptr<User> Users::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(name);
  return found == users_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<User>> Users::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<User>> all;
  all.reserve(users_.size());
  for (const auto& entry : users_) all.push_back(entry.second);
  return all;
}

Status Users::set(std::string_view name, Args rules) {
  TRY(check_name(name));
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(name);
  Permissions permissions = found == users_.end() ? Permissions(new_users_have_all_channels)
                                                  : *found->second->permissions();
  TRY(permissions.apply(rules));
  if (found == users_.end()) {
    users_.emplace(name, std::make_shared<User>(std::string(name), std::move(permissions)));
  } else {
    found->second->replace(std::move(permissions));
    if (on_change) on_change(*found->second);
  }
  return {};
}

bool Users::remove(std::string_view name) {
  const std::lock_guard lock(mutex_);
  return name != default_name && users_.erase(std::string(name)) > 0;
}

void Users::require_password(std::string_view password) {
  const std::string rule = password.empty() ? "nopass" : ">" + std::string(password);
  const std::array<std::string_view, 2> rules{"resetpass", rule};
  std::ignore = set(default_name, rules);
}

Status Users::load() {
  std::map<std::string, Permissions, std::less<>> loaded;
  size_t number = 0;
  for (const std::string& line : TRY(read_lines(file))) {
    ++number;
    if (const Status status = read_user(line, new_users_have_all_channels, loaded); !status.ok()) {
      return fail("{}:{}: {}", file, number, status.message());
    }
  }
  const std::lock_guard lock(mutex_);
  // A file that does not name the default user leaves it, and so requirepass, as it is.
  loaded.emplace(default_name, *default_->permissions());
  std::erase_if(users_, [&](const auto& user) { return !loaded.contains(user.first); });
  for (const auto& [name, permissions] : loaded) {
    std::shared_ptr<User>& user = users_[name];
    if (!user) user = std::make_shared<User>(name, permissions);
    user->replace(permissions);
    if (on_change) on_change(*user);
  }
  return {};
}

Status Users::save() const {
  std::string text;
  for (const auto& user : all()) {
    text += fmt::format("user {} {}\n", user->name(), user->permissions()->describe());
  }
  return replace_file(file, text);
}

}  // namespace seawall::wire
