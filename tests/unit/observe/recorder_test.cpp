// No program can make sure that a wait only spins, so this calls the recorder itself.
#include "lib/observe/profile/recorder.hpp"

#include <gtest/gtest.h>

#include "lib/observe/profile/blame.hpp"
#include "lib/observe/profile/clock.hpp"

namespace mw::profile {
namespace {

uint64_t waits_counted() {
  uint64_t count = 0;
  for (Ref at = sizeof(Header); at < g_arena.at<Header>(0).used; at += g_arena.at<Head>(at).size) {
    count += g_arena.at<Head>(at).tag == Tag::tally ? g_arena.at<TallyEntry>(at).sums.count : 0;
  }
  return count;
}

TEST(Recorder, CountsEverySpinOnceByTheNextVisit) {
  constexpr size_t kBytes = 1 << 20;
  constexpr uint64_t kSpins = 20'000;
  ASSERT_TRUE(map_blames());
  g_arena.open(map_private(kBytes), kBytes, map_private(Arena::index_bytes(kBytes)), true);
  g_arena.at<Header>(0) = new_header(Source::launch, kBytes, read_clock);

  const std::array<int, 2> locks{};
  uint64_t put_off = 0;
  for (uint64_t spins = 1; spins <= kSpins; ++spins) {
    end_wait(begin_wait(&locks[spins % 2], LockType::mutex, Role::waiter));
    put_off += spins - waits_counted();
  }
  EXPECT_GT(put_off, 0);
  EXPECT_LT(put_off, kSpins);
  note_use(locks.data(), LockType::mutex);
  EXPECT_EQ(waits_counted(), kSpins);
}

}  // namespace
}  // namespace mw::profile
