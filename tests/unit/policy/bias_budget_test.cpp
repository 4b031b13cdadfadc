// The time budget for handshakes, from the inside.
#include <gtest/gtest.h>

#include "futex/futex.hpp"
#include "lib/policy/bias.hpp"

namespace mw {
namespace {

// Where virtual CPUs outnumber real ones, every handshake is this slow.
TEST(BiasBudget, SlowHandshakesUseItUp) {
  ASSERT_TRUE(policy::grants_bias(/*first_use=*/false));
  for (int handshakes = 0; handshakes < 40; ++handshakes) {
    const Nanos start = rough_now();
    futex::sleep_for(50 * kMillisecond);
    policy::note_handshake(start);
    if (!policy::grants_bias(/*first_use=*/false)) {
      return;
    }
  }
  FAIL() << "bias is still allowed";
}

}  // namespace
}  // namespace mw
