// The read-write lock of <markword/rwlock.h>.
#include <array>
#include <atomic>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

// Runs once with counted readers, and once with a lock that begins biased to its readers.
class ReadWriteLock : public testing::TestWithParam<bool> {
 protected:
  using Call = int (*)(mw_rwlock_t*);

  void SetUp() override {
    const ScopedOption bias("bias", GetParam() ? "on" : "off");
    const Tally biases("biases");
    await("a bias", [&] {
      for (int i = 0; i < 1000; ++i) {
        EXPECT_EQ(read_once(&lock), 0);
      }
      return biases.count() == (GetParam() ? 1 : 0);
    });
  }
  void TearDown() override { EXPECT_EQ(mw_rwlock_destroy(&lock), 0); }

  static int read_once(mw_rwlock_t* lock) { return mw_read_lock(lock) + mw_read_unlock(lock); }

  int run(Actor& actor, Call call) {
    return actor.run([=, this] { return call(&lock); });
  }
  bool park(Actor& actor, Call call) {
    return actor.start_and_park([=, this] { return call(&lock); });
  }

  mw_rwlock_t lock = MW_RWLOCK_INIT;
  Actor reader;
  Actor writer;
};

INSTANTIATE_TEST_SUITE_P(, ReadWriteLock, testing::Bool(),
                         [](const auto& test) { return test.param ? "biased" : "counted"; });

TEST_P(ReadWriteLock, ReadersShareAndAWriterIsAlone) {
  ASSERT_EQ(mw_read_lock(&lock), 0);
  EXPECT_EQ(mw_rwlock_destroy(&lock), EBUSY);
  EXPECT_EQ(run(reader, read_once), 0);
  EXPECT_EQ(run(writer, mw_try_write_lock), EBUSY);
  ASSERT_EQ(mw_read_unlock(&lock), 0);

  ASSERT_EQ(mw_try_write_lock(&lock), 0);
  EXPECT_EQ(mw_rwlock_destroy(&lock), EBUSY);
  EXPECT_EQ(run(reader, mw_try_read_lock), EBUSY);
  EXPECT_EQ(run(writer, mw_try_write_lock), EBUSY);
  EXPECT_EQ(mw_write_unlock(&lock), 0);
}

TEST_P(ReadWriteLock, MisuseIsRefusedAndChangesNothing) {
  EXPECT_EQ(mw_read_unlock(&lock), EPERM);
  EXPECT_EQ(mw_write_unlock(&lock), EPERM);

  ASSERT_EQ(mw_read_lock(&lock), 0);
  EXPECT_EQ(run(reader, mw_read_unlock), EPERM);
  EXPECT_EQ(mw_write_unlock(&lock), EPERM);
  EXPECT_EQ(mw_write_lock(&lock), EDEADLK);
  EXPECT_EQ(mw_try_write_lock(&lock), EBUSY);
  ASSERT_EQ(mw_read_unlock(&lock), 0);

  ASSERT_EQ(mw_write_lock(&lock), 0);
  EXPECT_EQ(run(writer, mw_write_unlock), EPERM);
  EXPECT_EQ(mw_read_unlock(&lock), EPERM);
  EXPECT_EQ(mw_write_lock(&lock), EDEADLK);
  EXPECT_EQ(mw_read_lock(&lock), EDEADLK);
  EXPECT_EQ(mw_write_unlock(&lock), 0);
}

TEST_P(ReadWriteLock, Deadlines) {
  const timespec long_ago{};
  const timespec invalid{0, -1};
  for (const auto until : {mw_read_lock_until, mw_write_lock_until}) {
    EXPECT_EQ(until(&lock, CLOCK_MONOTONIC, nullptr), EINVAL);
    EXPECT_EQ(until(&lock, CLOCK_MONOTONIC, &invalid), EINVAL);
    EXPECT_EQ(until(&lock, CLOCK_THREAD_CPUTIME_ID, &long_ago), EINVAL);
  }
  ASSERT_EQ(mw_write_lock_until(&lock, CLOCK_REALTIME, &long_ago), 0);
  for (const auto until : {mw_read_lock_until, mw_write_lock_until}) {
    const timespec soon = deadline_in(2ms);
    EXPECT_EQ(reader.run([&] { return until(&lock, CLOCK_MONOTONIC, &soon); }), ETIMEDOUT);
    EXPECT_GE(read_clock(CLOCK_MONOTONIC), 1s * soon.tv_sec + 1ns * soon.tv_nsec);
  }
  EXPECT_EQ(mw_write_unlock(&lock), 0);
}

TEST_P(ReadWriteLock, AWaitingWriterHoldsBackOnlyNewReaders) {
  ASSERT_EQ(mw_read_lock(&lock), 0);
  ASSERT_TRUE(park(writer, mw_write_lock));
  EXPECT_EQ(run(reader, mw_try_read_lock), EBUSY);
  EXPECT_EQ(read_once(&lock), 0);
  ASSERT_EQ(mw_read_unlock(&lock), 0);
  EXPECT_EQ(writer.finish(), 0);
  EXPECT_EQ(run(writer, mw_write_unlock), 0);
}

TEST_P(ReadWriteLock, AReaderThatFindsAWriterGoesBeforeTheNext) {
  ASSERT_EQ(mw_write_lock(&lock), 0);
  ASSERT_TRUE(park(writer, mw_write_lock));
  ASSERT_TRUE(park(reader, mw_read_lock));
  ASSERT_EQ(mw_write_unlock(&lock), 0);
  EXPECT_EQ(reader.finish(), 0);
  EXPECT_FALSE(writer.is_done());
  EXPECT_EQ(run(reader, mw_read_unlock), 0);
  EXPECT_EQ(writer.finish(), 0);
  EXPECT_EQ(run(writer, mw_write_unlock), 0);
}

TEST_P(ReadWriteLock, AWriterKeepsItsClaimWhileAnotherGoesFirst) {
  Actor first;
  ASSERT_EQ(mw_write_lock(&lock), 0);
  ASSERT_TRUE(park(first, mw_write_lock));
  ASSERT_TRUE(park(writer, mw_write_lock));
  ASSERT_EQ(mw_write_unlock(&lock), 0);
  ASSERT_EQ(first.finish(), 0);
  ASSERT_TRUE(park(reader, mw_read_lock));
  ASSERT_EQ(run(first, mw_write_unlock), 0);
  ASSERT_EQ(reader.finish(), 0);
  EXPECT_EQ(mw_try_read_lock(&lock), EBUSY);
  EXPECT_EQ(run(reader, mw_read_unlock), 0);
  EXPECT_EQ(writer.finish(), 0);
  EXPECT_EQ(run(writer, mw_write_unlock), 0);
}

// Three threads take it again as soon as they have left it, and stop only when this one has had it.
TEST_P(ReadWriteLock, NobodyStarves) {
  const std::pair<Call, Call> reading{mw_read_lock, mw_read_unlock};
  const std::pair<Call, Call> writing{mw_write_lock, mw_write_unlock};
  for (const auto& [ours, theirs] :
       {std::pair{writing, reading}, {reading, writing}, {writing, writing}}) {
    std::atomic<int> turns = 0;
    std::atomic<bool> is_over = false;
    std::array<Actor, 3> crowd;
    for (Actor& actor : crowd) {
      actor.start([&, calls = theirs] {
        for (; !is_over; ++turns) {
          calls.first(&lock);
          std::this_thread::sleep_for(100us);
          calls.second(&lock);
        }
        return 0;
      });
    }
    await("the crowd", [&] { return turns > 10; });
    EXPECT_EQ(run(writer, ours.first), 0);
    is_over = true;
    EXPECT_EQ(run(writer, ours.second), 0);
  }
}

TEST(ReadWriteLocks, AnyNumberMayBeHeldAndReleasedInAnyOrder) {
  std::array<mw_rwlock_t, 101> row{};
  for (size_t i = 0; i < row.size(); ++i) {
    ASSERT_EQ(i % 2 == 0 ? mw_read_lock(&row[i]) : mw_write_lock(&row[i]), 0);
  }
  for (size_t step = 0; step < row.size(); ++step) {
    const size_t i = step * 37 % row.size();
    mw_assert_read_locked(&row[i]);
    EXPECT_EQ(i % 2 == 0 ? mw_write_unlock(&row[i]) : mw_read_unlock(&row[i]), EPERM);
    EXPECT_EQ(i % 2 == 0 ? mw_read_unlock(&row[i]) : mw_write_unlock(&row[i]), 0);
    EXPECT_EQ(mw_rwlock_destroy(&row[i]), 0);
  }
  Actor other;
  other.run([&] { return mw_read_lock(row.data()); });
  EXPECT_EQ(mw_read_unlock(row.data()), EPERM);  // There is no doubt left.
  other.run([&] { return mw_read_unlock(row.data()); });
}

TEST_P(ReadWriteLock, AChildOfForkForgetsTheWaiters) {
  ASSERT_EQ(mw_write_lock(&lock), 0);
  ASSERT_TRUE(
      park(writer, [](mw_rwlock_t* it) { return mw_write_lock(it) + mw_write_unlock(it); }));
  ASSERT_TRUE(park(reader, read_once));
  const auto use = [&] {
    return mw_write_unlock(&lock) + mw_try_read_lock(&lock) + mw_read_unlock(&lock) +
           mw_rwlock_destroy(&lock);
  };
  EXPECT_EXIT(_exit(use()), testing::ExitedWithCode(0), "");
  EXPECT_EQ(mw_write_unlock(&lock), 0);
  EXPECT_EQ(writer.finish() + reader.finish(), 0);
}

TEST_P(ReadWriteLock, GuardsAndAssertions) {
  {
    MW_WRITE_GUARD(&lock);
    mw_assert_write_locked(&lock);
    mw_assert_read_locked(&lock);
    EXPECT_DEATH({ MW_READ_GUARD(&lock); }, "MW_READ_GUARD on a lock that its thread holds");
  }
  {
    MW_READ_GUARD(&lock);
    mw_assert_read_locked(&lock);
    EXPECT_DEATH(mw_assert_write_locked(&lock), "does not hold the lock for writing");
    EXPECT_DEATH({ MW_WRITE_GUARD(&lock); }, "MW_WRITE_GUARD on a lock that its thread holds");
  }
  ASSERT_EQ(run(reader, mw_read_lock), 0);
  EXPECT_DEATH(mw_assert_read_locked(&lock), "does not hold the read-write lock");
  EXPECT_EQ(run(reader, mw_read_unlock), 0);
}

}  // namespace
}  // namespace mw::test
