#include "lib/bias/plain_release.hpp"

#include "futex/futex.hpp"
#include "futex/safepoint.hpp"
#include "lib/policy/bias.hpp"

namespace mw {

alignas(kCacheLine) uint32_t ReleasePeriod::slots_[1 << kSlotBits];

void ReleasePeriod::begin() {
  if (seen_ % kOnePeriod == 0 && policy::begins_plain_releases() && handshakes_are_possible()) {
    cas(slot_, seen_, seen_ + kOnePeriod + kUnfenced + kOn);
  }
}

// Each sleeper that finds the period unfenced runs a handshake, as the one that ended it may have
// stopped. But a crowd should not spin for the first one's, so the rest give that some time.
bool ReleasePeriod::end(void (*fence_everyone)()) {
  if ((seen_ & kUnfenced) == 0) {
    return true;
  }
  const uint32_t ending = seen_ & ~kOn;
  const bool is_first = is_on() && cas(slot_, seen_, ending);
  if (!is_first) {
    futex::wait_for(&slot_, ending, policy::time_for_handshake());
  }
  if (shared(slot_).load() == ending) {
    const Nanos start = rough_now();
    fence_everyone();
    cas(slot_, ending, ending & ~kUnfenced);
    policy::note_end_of_plain_releases(start);
  }
  return false;
}

void ReleasePeriod::forbid() {
  while ((seen_ & kForbidden) == 0 && !cas(slot_, seen_, (seen_ | kForbidden) & ~kOn)) {
    seen_ = shared(slot_).load();
  }
}

void ReleasePeriod::forbid_all() {
  for (uint32_t& slot : slots_) {
    ReleasePeriod(slot).forbid();
  }
}

}  // namespace mw
