// Describes monitors to the race detector that a program runs under.
#pragma once

#include <cstdint>

namespace mw::sanitizer {

enum class Detector : uint8_t { none, thread_sanitizer, helgrind, drd };

// Set at start-up, before any monitor is used.
[[gnu::visibility("hidden")]] extern Detector g_detector;

// Whether the caller has entered a monitor that it holds more than once.
using IsReentered = bool (*)(void* monitor);
void start(IsReentered is_reentered);

inline bool is_present() { return g_detector != Detector::none; }

// These three are only for when one is present.
void before_entry(void* monitor, bool may_give_up);
void after_entry(void* monitor, bool may_give_up, bool entered);
void exiting(void* monitor);

template <class Enter>
int entering(void* monitor, bool may_give_up, Enter enter) {
  if (!is_present()) [[likely]] {
    return enter();
  }
  before_entry(monitor, may_give_up);
  const int error = enter();
  after_entry(monitor, may_give_up, error == 0);
  return error;
}

// A held monitor is given up at any depth. Returns what retaken() needs.
int released(void* monitor);
void retaken(void* monitor, int depth);

// For a call that does both.
template <class Call>
int releasing(void* monitor, Call call) {
  const int depth = released(monitor);
  const int error = call();
  retaken(monitor, depth);
  return error;
}

void destroyed(void* monitor);

// What precedes a release happens before what follows a later acquire of the same address.
void release(void* address);
void acquire(void* address);

}  // namespace mw::sanitizer
