#include "futex/lease.hpp"

#include <gtest/gtest.h>

#include <optional>

namespace mw {
namespace {

constexpr Nanos kHour = 3600'000 * kMillisecond;

TEST(Leases, ExcludeUntilTheyAreGivenBack) {
  Nanos place = 0;
  {
    Lease held;
    ASSERT_TRUE(held.try_take(place, kHour));
    EXPECT_FALSE(Lease().try_take(place, kHour));
    EXPECT_FALSE(Lease::is_free(place, kHour));
  }
  EXPECT_TRUE(Lease().try_take(place, kHour));
}

TEST(Leases, LapseAndAreThenNoLongerTheirHoldersToGiveBack) {
  Nanos place = 0;
  std::optional<Lease> stopped(std::in_place);
  ASSERT_TRUE(stopped->try_take(place, kHour));
  while (!Lease::is_free(place, kMicrosecond)) {
  }
  Lease next;
  ASSERT_TRUE(next.try_take(place, kMicrosecond));
  stopped.reset();
  EXPECT_FALSE(Lease::is_free(place, kHour));
}

}  // namespace
}  // namespace mw
