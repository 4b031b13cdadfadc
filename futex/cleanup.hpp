// A clean-up for a thread that leaves a sleep without returning from it.
#pragma once

#include <pthread.h>

// What glibc's own waits use. Unlike pthread_cleanup_push, this form is known to longjmp.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void _pthread_cleanup_push(_pthread_cleanup_buffer*, void (*)(void*), void*);
extern "C" void _pthread_cleanup_pop(_pthread_cleanup_buffer*, int execute);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace mw {

// Returns what `body` does. Calls `clean_up` only if the thread is cancelled in there, or a signal
// handler exits the thread or jumps out.
template <class Body>
auto with_cleanup(void (*clean_up)(void*), void* argument, Body body) {
  _pthread_cleanup_buffer buffer;
  _pthread_cleanup_push(&buffer, clean_up, argument);
  const auto result = body();
  _pthread_cleanup_pop(&buffer, 0);
  return result;
}

}  // namespace mw
