#pragma once

#include <fmt/core.h>

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace seawall {

/// An expected failure, in words for whoever caused it. A command's error starts with its RESP
/// code ("ERR ...", "WRONGTYPE ..."). One pointer wide, so that success stays cheap.
class [[nodiscard]] Error {
 public:
  explicit Error(std::string_view message);
  const std::string& message() const { return *message_; }

 private:
  struct Delete {
    void operator()(const std::string* message) const;
  };
  std::unique_ptr<const std::string, Delete> message_;
};

template <class... Args>
Error fail(fmt::format_string<Args...> format, Args&&... args) {
  return Error(fmt::format(format, std::forward<Args>(args)...));
}

/// A value or an Error. Both convert implicitly, so a function returns whichever it has.
template <class T>
class [[nodiscard]] Result {
 public:
  template <std::convertible_to<T> U = T>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a Result does not convert to T
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  const std::string& message() const { return error_->message(); }

  T take() { return std::move(*value_); }
  Error take_error() { return std::move(*error_); }

 private:
  std::optional<T> value_;
  std::optional<Error> error_;
};

/// Success (`return {};`) or an Error.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  const std::string& message() const { return error_->message(); }

  void take() {}
  Error take_error() { return std::move(*error_); }

 private:
  std::optional<Error> error_;
};

}  // namespace seawall

/// The value of a Result or Status; on an error, returns that from the enclosing function.
#define TRY(...)                   \
  __extension__({                  \
    auto tried_ = (__VA_ARGS__);   \
    if (!tried_.ok()) [[unlikely]] \
      return tried_.take_error();  \
    tried_.take();                 \
  })
