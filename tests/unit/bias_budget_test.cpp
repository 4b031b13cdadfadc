// The time budget for handshakes, from the inside.
#include <gtest/gtest.h>

#include "futex/futex.hpp"
#include "lib/monitor/revocation.hpp"

namespace mw {
namespace {

// Where virtual CPUs outnumber real ones, every handshake is this slow. If bias stayed allowed, a
// busy owner would renew its bias during each of them, and the revoker would never get the lock.
TEST(BiasBudget, SlowHandshakesUseItUp) {
  if (!bias_is_allowed()) {
    GTEST_SKIP() << "this kernel offers no cheap handshake";
  }
  for (int handshakes = 0; handshakes < 40; ++handshakes) {
    const Nanos start = Port::now();
    futex::sleep_for(50 * kMillisecond);
    charge_handshake(start);
    if (!bias_is_allowed()) {
      return;
    }
  }
  FAIL() << "bias is still allowed";
}

}  // namespace
}  // namespace mw
