// The locks of two libraries whose futex calls would not give them away. libgomp makes its own
// system calls, and abseil sleeps on a word of the thread's, whatever it waits for. So their entry
// points are watched.
//
// We do not export those names. A program may have no such library, or several that it has loaded
// privately, and we could not tell which one a caller meant. Only a library that the program starts
// with is watched: that one stays loaded, and comes first for every caller.
#pragma once

namespace mw::glibc {

// For start-up, before any library's constructor.
void watch_library_waits();

}  // namespace mw::glibc
