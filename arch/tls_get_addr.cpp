// On x86-64 the compiler finds a library's thread-local variables by calling __tls_get_addr. After
// any dlopen, glibc's may allocate or free, which a lock path must not. So the shared library has
// its own, for itself alone, which goes by a TLS descriptor as code for AArch64 always does. That
// allocates only in dynamic TLS, and only at a thread's first access.
//
// The compiler could use descriptors itself, but Clang has that only from version 19, and before
// 2.40 glibc's allocation overwrites vector registers that such code takes to be safe.
#ifdef __x86_64__

// The argument points to a module's number and an offset in its block. A descriptor's second word
// is negative for static TLS, where it is the block's offset, and otherwise is a pointer.
__asm__(R"(
  .pushsection .text
  .p2align 6
  .globl __tls_get_addr
  .hidden __tls_get_addr
  .type __tls_get_addr, @function
__tls_get_addr:
  .cfi_startproc
  endbr64
  lea _TLS_MODULE_BASE_@tlsdesc(%rip), %rax
  mov 8(%rax), %rdx
  test %rdx, %rdx
  jns 2f
1:
  mov %fs:0, %rax
  add 8(%rdi), %rdx
  add %rdx, %rax
  ret
2:
  push %rdi
  .cfi_adjust_cfa_offset 8
  call *_TLS_MODULE_BASE_@tlscall(%rax)
  pop %rdi
  .cfi_adjust_cfa_offset -8
  mov %rax, %rdx
  jmp 1b
  .cfi_endproc
  .size __tls_get_addr, . - __tls_get_addr
  .popsection
)");

#endif
