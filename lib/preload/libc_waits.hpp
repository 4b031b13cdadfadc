// libc's other ways to wait: semaphores, barriers, spin locks, once and flockfile. They stay
// libc's. Each call is a jump to the next definition in line, unless waits are being recorded. Then
// the object is tried first, and only a call that has to wait is reported.
#pragma once

namespace mw::glibc {

// For start-up.
void find_libc_waits();

}  // namespace mw::glibc
