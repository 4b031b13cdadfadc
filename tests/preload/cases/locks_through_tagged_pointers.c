/* AArch64 ignores the top byte of a pointer, so two that differ only there name the same locks. */
#include <sys/prctl.h>

#include "two_names.h"

int main(void) {
#ifdef __aarch64__
  if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0) != 0) {
    skip("the kernel takes no tagged addresses");
  }
  begin();
  static struct two_kinds locks;
  struct two_kinds* tagged = (struct two_kinds*)((uintptr_t)&locks | (uintptr_t)0x5c << 56);
  expect_the_same_locks(&locks, tagged);
  expect_the_same_locks(tagged, &locks);
  return 0;
#else
  skip("only AArch64 has tagged pointers");
#endif
}
