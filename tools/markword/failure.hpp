// How the command reports its own trouble.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "tools/markword/text.hpp"

namespace mw {

// A subcommand that starts a program exits as env(1) does, leaving the other statuses to it.
inline constexpr int kOwnFailure = 125;
inline constexpr int kCannotExecute = 126;
inline constexpr int kNotFound = 127;

// Any exception that reaches main() is printed. This one also chooses the exit status.
class Failure : public std::runtime_error {
 public:
  Failure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Each line is made inert. Not fmt::print, which throws if stderr is closed.
template <class... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const std::string message =
      inert_lines(fmt::format(format, std::forward<Arguments>(arguments)...));
  (void)std::fprintf(stderr, "markword: %s\n", message.c_str());
}

inline std::string error_text(int error = errno) { return std::generic_category().message(error); }

}  // namespace mw
