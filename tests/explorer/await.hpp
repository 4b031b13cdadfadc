// mw_await, for a lambda.
#pragma once

#include "tests/explorer/object.hpp"

namespace mw::test {

template <class Ready>
int await(Object& object, Ready ready, const timespec* deadline = nullptr,
          clockid_t clock = CLOCK_MONOTONIC) {
  const auto test = [](void* lambda) -> bool { return (*static_cast<Ready*>(lambda))(); };
  const int error = deadline != nullptr
                        ? mw_await_until(&object.monitor, test, &ready, clock, deadline)
                        : mw_await(&object.monitor, test, &ready);
  CHECK(error != 0 || ready());
  return error;
}

// Until it holds, perhaps after a brief attempt.
template <class Ready>
void await_patiently(Object& object, Ready ready) {
  const Soon soon;
  if (!one_in(4) || await(object, ready, &soon.time, soon.clock) == ETIMEDOUT) {
    CHECK(await(object, ready) == 0);
  }
}

}  // namespace mw::test
