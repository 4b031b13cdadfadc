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

struct Courtesy {
  const ObjectWaiter* starving = nullptr;
  Nanos began_at = 0;

  [[nodiscard]] bool goes_on() const {
    return is_still_trying(*starving) && Port::now() - began_at < kLongestCourtesy;
  }
};

// Each courtesy clears the flag, so a thread that has gone over to blocking calls sleeps again.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool t_runs_a_loop = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local Courtesy t_owed;

}  // namespace

void note_loop_thread() { t_runs_a_loop = true; }

bool owes_courtesy(const void* object) {
  if (t_owed.starving != nullptr && !t_owed.goes_on()) {
    t_owed = {};
  }
  return t_owed.starving != nullptr && shared(t_owed.starving->object).load(kRelaxed) == object;
}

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
  if (!released || starving_ == nullptr) {
    return;
  }
  const Courtesy courtesy{starving_, Port::now()};
  if (std::exchange(t_runs_a_loop, false)) {
    t_owed = courtesy;
    return;
  }
  while (courtesy.goes_on()) {
    futex::sleep_for(kCourtesyStep);
  }
}

}  // namespace mw
