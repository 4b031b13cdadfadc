// Has a thread that ends leave the kernel's figures for it in a file that is being recorded, and a
// process those of all its threads. Nobody else can read them afterwards.
#pragma once

#include "lib/observe/profile/format.hpp"

namespace mw::profile {

// For start-up. The kernel's figures go on across an exec, so this notes where they stand.
void start_watching_exits(Ref process, void (*on_thread_exit)(void*));

// Has that function called when this thread ends. Does nothing in a window.
void watch_own_exit();

void note_thread_exit(Ref process);
void note_process_exit(Ref process);

}  // namespace mw::profile
