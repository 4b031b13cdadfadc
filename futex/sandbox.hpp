// Which system calls the host allows.
//
// A seccomp filter may kill for any call that its author did not foresee, and nothing can ask a
// filter what it would do. glibc's locks call only futex. So every other call of ours is optional:
// it is made under a Permit, and none is given while a filter is in force that nobody has vouched
// for.
#pragma once

#include <cerrno>
#include <optional>

#include "arch/port.hpp"

namespace mw {

enum class Confinement : uint8_t {
  none,
  inherited,  // The loader has run under the filter, so mapping memory is allowed.
  installed,  // It came later, and may allow nothing but futex.
};

// `inherited` until start-up has found otherwise.
Confinement confinement();

// How many filters the calling thread is under. Nothing if /proc does not tell.
std::optional<uint64_t> count_filters();

// For start-up, if there is no filter or every one is known to allow our calls.
void lift_confinement();

// For a thread that is about to install a filter. Returns once no optional call is on its way.
void confine();

// For a forked child, where the threads that held them are gone.
void forget_permits();

// While one that was given lasts, no filter is installed.
class Permit {
 public:
  explicit Permit(Confinement tolerated = Confinement::none);
  ~Permit();
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;

  explicit operator bool() const { return holders_ != nullptr; }

 private:
  int32_t* holders_ = nullptr;
};

// As system_call(), but fails with ENOSYS if there is no permit. `markword run` has a list of these
// calls, which it tries before it vouches for a filter.
template <class... Arguments>
long optional_call(long number, Arguments... arguments) {
  const Permit permit;
  return permit ? system_call(number, arguments...) : -ENOSYS;
}

}  // namespace mw
