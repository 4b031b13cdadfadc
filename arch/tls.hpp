// Where the runtime's thread-local variables lie.
//
// A library that is loaded with the program has them in static TLS, at one offset from every
// thread's pointer. So has one that is opened later, if the loader has room left. Otherwise they
// are in dynamic TLS, which the loader allocates at each thread's first access.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mw {

// Of one of those variables, from the thread pointer. 0 if they are in dynamic TLS.
ptrdiff_t static_tls_offset(const void* variable);

// Reads one by that offset. Unlike the compiler's code, this can never call the loader.
template <class T>
T read_static_tls(ptrdiff_t offset) {
  return *reinterpret_cast<T*>(reinterpret_cast<intptr_t>(__builtin_thread_pointer()) + offset);
}

}  // namespace mw
