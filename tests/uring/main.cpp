#include "tests/uring/fixture.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    mw::test::Ring ring;
    std::printf("the best way here is %s\n",
                mw::test::kernel_has_futex_op(ring.get()) ? "the futex operation" : "the eventfd");
  } catch (const std::system_error& error) {
    std::printf("skipped: %s\n", error.what());
    return 77;
  }
  return RUN_ALL_TESTS();
}
