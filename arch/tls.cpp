#include "arch/tls.hpp"

namespace mw {
namespace {

ptrdiff_t offset_of(const void* variable) {
  return reinterpret_cast<intptr_t>(variable) -
         reinterpret_cast<intptr_t>(__builtin_thread_pointer());
}

}  // namespace

#if defined(__x86_64__) || defined(__aarch64__)

[[gnu::used, gnu::visibility("hidden")]] constinit thread_local char t_anchor __asm__(
    "mw_internal_anchor") = 0;

// A TLS descriptor is a function and its argument, which for static TLS is the variable's offset.
// In a program, the linker puts that offset in place of the descriptor's address.
ptrdiff_t static_tls_offset(const void* variable) {
#ifdef __x86_64__
  intptr_t descriptor = 0;
  __asm__("lea mw_internal_anchor@tlsdesc(%%rip), %0" : "=a"(descriptor));
#else
  register intptr_t x0 __asm__("x0");
  __asm__(
      "adrp x0, :tlsdesc:mw_internal_anchor\n\t"
      "ldr x1, [x0, :tlsdesc_lo12:mw_internal_anchor]\n\t"
      "add x0, x0, :tlsdesc_lo12:mw_internal_anchor"
      : "=r"(x0)
      :
      : "x1");
  const intptr_t descriptor = x0;
#endif
  const ptrdiff_t anchor = offset_of(&t_anchor);
  const bool is_static =
      descriptor == anchor || reinterpret_cast<const ptrdiff_t*>(descriptor)[1] == anchor;
  return is_static ? offset_of(variable) : 0;
}

#else

// On other CPUs the build demands static TLS.
ptrdiff_t static_tls_offset(const void* variable) { return offset_of(variable); }

#endif

}  // namespace mw
