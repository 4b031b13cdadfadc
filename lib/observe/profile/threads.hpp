// The ids and names of this process's threads. The kernel is never asked, since a sandbox may kill
// for gettid or prctl: glibc knows the ids, and a name is noted as the program sets it.
#pragma once

#include <pthread.h>

#include "lib/base/private_export.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::profile {

using ThreadName = decltype(ThreadEntry::name);

// The second is left out in a window, where the command supplies the pid and the names.
void start_thread_ids();
void start_thread_names();

uint32_t own_tid();
uint32_t own_pid();

// A thread that was given no name bears that of the main thread.
ThreadName name_of_thread(uint32_t tid);

// Null is the calling thread.
void note_thread_name(const pthread_t* thread, const char* name) MW_PRIVATE_EXPORT("note_name");

}  // namespace mw::profile
