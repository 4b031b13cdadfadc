// Turns the results of the C calls into exceptions. Not for direct use.
#ifndef MARKWORD_INTERNAL_ERRORS_HPP
#define MARKWORD_INTERNAL_ERRORS_HPP

#include <markword/monitor.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace markword {

// The thread does not hold a lock that it tried to unlock, yield, wait on or notify.
class MW_INTERNAL_API IllegalMonitorState : public std::system_error {
 public:
  IllegalMonitorState()
      : system_error(EPERM, std::generic_category(), "this thread does not hold the lock") {}
};

// A wait ended by interrupt. The monitor is held again, and the interrupt flag is clear.
class MW_INTERNAL_API Interrupted : public std::system_error {
 public:
  Interrupted() : system_error(EINTR, std::generic_category(), "the wait was interrupted") {}
};

namespace detail {

[[noreturn, gnu::cold]] inline void fail([[maybe_unused]] int error) {
#ifdef __cpp_exceptions
  switch (error) {
    case EPERM:
      throw IllegalMonitorState();
    case EINTR:
      throw Interrupted();
    case EAGAIN:
      throw std::system_error(error, std::generic_category(), "the monitor is nested too deeply");
    case EDEADLK:
      throw std::system_error(error, std::generic_category(),
                              "this thread holds the lock already, or is in a predicate of await");
    case ESTALE:
      throw std::system_error(error, std::generic_category(), "the monitor has been forwarded");
    default:
      throw std::system_error(error, std::generic_category(), "markword");
  }
#else
  std::abort();
#endif
}

[[noreturn, gnu::cold]] inline void fail_to_move(int error) noexcept {
  mw_internal_stop_v1(error == EBUSY ? "a monitor that is in use was moved, or moved onto"
                                     : "a monitor that has been forwarded was moved");
}

inline void check(int error) {
  if (error != 0) {
    fail(error);
  }
}

}  // namespace detail

}  // namespace markword

#endif
