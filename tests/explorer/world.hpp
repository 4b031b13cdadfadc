// What a scenario needs from its surroundings. There are two: the simulation, which owns every
// thread switch and the clock, and real threads, for ThreadSanitizer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <string>

namespace mw::world {

// Plays one round of a scenario, and returns once all its threads have ended.
void play(void (*scenario)());
void seed(uint64_t seed);

// A number below `bound`.
uint32_t choose(uint32_t bound);

using ThreadName = uintptr_t;
ThreadName spawn(std::function<void()> body);
void join(ThreadName thread);
void cancel(ThreadName thread);

// Lets other threads run.
void dawdle();

// Near enough to race with whatever the other threads do. It may have passed.
timespec deadline_soon(clockid_t clock);

// Zero bytes. Any access after release() fails the round.
void* allocate(size_t size);
void release(void* memory, size_t size);

[[noreturn]] void fail(const std::string& why);

// For the command's --trace.
void trace_failures();

}  // namespace mw::world
