// One thread's place to sleep, with a permit that is not lost if it comes first.
#pragma once

#include "futex/futex.hpp"

namespace mw {

// A permit is only a reason to look again, so a late or spare one is harmless. The sleeper checks
// its condition after every park, and the waker changes that condition before it unparks.
class Parker {
 public:
  using Sleep = bool (*)(const uint32_t* word, uint32_t expected, Deadline, uint32_t sleepers);

  // False once the deadline has passed.
  bool park(Deadline deadline, Sleep sleep = futex::wait) {
    const bool in_time = shared(word_).exchange(kSleeping) == kPermit ||
                         sleep(&word_, kSleeping, deadline, futex::kAnySleeper);
    shared(word_).exchange(kAwake);
    return in_time;
  }

  // True if it found the thread asleep, which is then sure to respond. One that is not in the
  // kernel may be about to be, but may as well be stopped in a signal handler, or have left one by
  // longjmp.
  bool unpark() { return shared(word_).exchange(kPermit) == kSleeping && futex::wake(&word_); }

  [[nodiscard]] bool has_permit() const { return load_hint(word_) == kPermit; }

  bool take_permit() { return has_permit() && shared(word_).exchange(kAwake) == kPermit; }

  // Only before the condition can change; publishing the waiter orders this store.
  void reset() { shared(word_).store(kAwake, kRelaxed); }

 private:
  static constexpr uint32_t kAwake = 0;
  static constexpr uint32_t kPermit = 1;
  static constexpr uint32_t kSleeping = 2;

  uint32_t word_ = kAwake;
};

}  // namespace mw
