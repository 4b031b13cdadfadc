// Memory from the kernel.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/port.hpp"
#include "arch/valgrind.hpp"

namespace mw {

// Readable and writable. Null on failure.
inline char* map_memory(size_t size, int flags = MAP_PRIVATE | MAP_ANONYMOUS, int file = -1) {
  const long address = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (address <= 0) {
    return nullptr;
  }
  valgrind::ignore_races_in(reinterpret_cast<char*>(address), size);
  return reinterpret_cast<char*>(address);
}

inline void unmap_memory(void* memory, size_t size) { system_call(SYS_munmap, memory, size); }

}  // namespace mw
