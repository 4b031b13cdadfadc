/* Private locks lie in memory that is mapped twice, as in a mirrored ring buffer. */
#include "two_names.h"

static struct two_kinds* view_of(int file) {
  void* view = mmap(NULL, sizeof(struct two_kinds), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(view != MAP_FAILED);
  return view;
}

int main(void) {
  begin();
  const int file = memfd_create("locks", 0);
  OK(ftruncate(file, sizeof(struct two_kinds)));
  expect_the_same_locks(view_of(file), view_of(file));
  return 0;
}
