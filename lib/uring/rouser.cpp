#include "lib/uring/rouser.hpp"

#include <utility>

#include "lib/uring/loop.hpp"

namespace mw {
namespace {

// A thread that enters again as soon as it has left would always beat a request, which cannot be
// handed the lock. So once a request has been overtaken and has waited kStarvation, the thread that
// rouses it keeps away until it has entered, or for kLongestCourtesy. The lock is free meanwhile.
// A loop that does not answer costs this once, since its request then stays roused.
constexpr Nanos kStarvation = 4 * kMillisecond;
constexpr Nanos kLongestCourtesy = kMillisecond;
constexpr Nanos kCourtesyStep = 20 * kMicrosecond;

// The waiter may be another call's by now, which at worst makes the courtesy a long one.
bool is_still_trying(const ObjectWaiter& waiter) {
  return shared(waiter.overtaken).load(kRelaxed) && waiter.load_state() != WaiterState::unused;
}

}  // namespace

void Rouser::rouse(const ObjectWaiter& waiter, Nanos now) {
  if (waiter.thread != thread_ && is_still_trying(waiter) &&
      now - waiter.queued_at >= kStarvation) {
    starving_ = &waiter;
  }
  Request& request = *g_requests.items()[waiter.request].request;
  if (request.loop.post(request)) {
    if (Loop* earlier = std::exchange(asleep_, &request.loop)) {
      earlier->wake();
    }
  }
}

void Rouser::wake_and_stand_aside(bool released) {
  if (asleep_ != nullptr) {
    asleep_->wake();
  }
  const Nanos start = Port::now();
  while (released && starving_ != nullptr && is_still_trying(*starving_) &&
         Port::now() - start < kLongestCourtesy) {
    futex::sleep_for(kCourtesyStep);
  }
}

}  // namespace mw
