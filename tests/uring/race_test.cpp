// Requests against running threads, and in great numbers.
#include <atomic>
#include <map>
#include <random>

#include "tests/uring/fixture.hpp"

namespace mw::test {
namespace {

// Tokens pass from a producer to consumers with one notify each, and the producer makes the next
// only when the last has gone. A consumer takes a token only if its wait says that it was notified,
// so one notification that is lost to a time-out, a cancel or a withdrawal stops everything.
class Race : public EachWay {
 protected:
  static constexpr int kTokens = 1000;

  // For the owner. A second thread in here shows as a wrong `inside_`.
  void visit(bool notified) {
    EXPECT_EQ(++inside_, 1);
    if (notified && offered_ > taken_) {
      ++taken_;
    }
    --inside_;
  }

  // The patient consumer is what a notification falls back on.
  void consume_patiently() {
    MW_GUARD(&monitor);
    while (taken_ < kTokens) {
      patient_is_waiting_ = true;
      mw_wait(&monitor);
      patient_is_waiting_ = false;
      visit(true);
    }
  }

  void produce() {
    await("the tokens to be taken", [this] {
      MW_GUARD(&monitor);
      visit(false);
      if (offered_ == taken_ && patient_is_waiting_ && taken_ < kTokens) {
        ++offered_;
        mw_notify(&monitor);
      }
      return taken_ == kTokens;
    });
    MW_GUARD(&monitor);
    mw_notify_all(&monitor);
  }

  // Keeps a few tasks entering and waiting, and ends their requests early at random.
  void run_tasks(EventLoop& events, unsigned seed) {
    std::minstd_rand random(seed);
    std::map<uint64_t, bool> is_wait;
    const auto soon = [&] { return deadline_in(std::chrono::microseconds(random() % 200)); };
    const auto entered = [&](uint64_t task) {
      const timespec deadline = soon();
      ASSERT_EQ(mw_uring_wait_until(events, &monitor, CLOCK_MONOTONIC, &deadline, task),
                EINPROGRESS);
      is_wait[task] = true;
    };
    while (taken_ < kTokens) {
      const uint64_t task = random() % 6;
      const timespec deadline = soon();
      if (!is_wait.contains(task)) {
        is_wait[task] = false;
        if (mw_uring_enter_until(events, &monitor, CLOCK_MONOTONIC, &deadline, task) == 0) {
          entered(task);
        }
      } else if (random() % 4 == 0) {
        mw_uring_cancel(events, task);
      } else if (random() % 4 == 0) {
        ASSERT_EQ(mw_uring_withdraw(events, task), 0);
        is_wait.erase(task);
      } else {
        const auto [name, result] = events.next();
        const bool waited = is_wait.extract(name).mapped();
        ASSERT_EQ(mw_holds(&monitor), waited || result == 0);
        if (waited) {
          visit(result == 0);
          ASSERT_EQ(unwind(&monitor), 1);
        } else if (result == 0) {
          entered(name);
        }
      }
    }
  }

  int inside_ = 0;
  int offered_ = 0;
  std::atomic<int> taken_ = 0;
  bool patient_is_waiting_ = false;
};
RUN_EACH_WAY(Race);

TEST_P(Race, NoWakeUpIsLostInAnyQmode) {
  for (unsigned qmode = 0; qmode <= 4; ++qmode) {
    const ScopedOption order("qmode", std::to_string(qmode));
    const ScopedOption spin("spin", qmode % 2 == GetParam() ? "on" : "off");
    offered_ = taken_ = 0;
    const auto another_loop = [this](unsigned seed) {
      EventLoop events(GetParam());
      run_tasks(events, seed);
    };
    const std::jthread first(another_loop, 2 * qmode + 1);
    const std::jthread second(another_loop, 2 * qmode + 2);
    const std::jthread patient([this] { consume_patiently(); });
    produce();
  }
}

// With no deadline to come to the rescue, every completion needs its own wake-up.
TEST_P(Race, TakesTurnsWithAThread) {
  constexpr int kTurns = 10'000;
  int turn = 0;
  const std::jthread partner([&] {
    for (int mine = 1; mine < kTurns; mine += 2) {
      MW_GUARD(&monitor);
      while (turn != mine) {
        mw_wait(&monitor);
      }
      ++turn;
      mw_notify(&monitor);
    }
  });
  for (int mine = 0; mine < kTurns; mine += 2) {
    if (enter(1) == EINPROGRESS) {
      EXPECT_EQ(loop.next(), Done(1, 0));
    }
    if (turn != mine) {
      EXPECT_EQ(mw_uring_wait(loop, &monitor, 2), EINPROGRESS);
      EXPECT_EQ(loop.next(), Done(2, 0));
    }
    EXPECT_EQ(turn++, mine);
    mw_notify(&monitor);
    mw_exit(&monitor);
  }
}

TEST_P(Race, ThreadsThatNeverLeaveItFreeDoNotStarveARequest) {
  const auto hog = [this](const std::stop_token& stop, bool yields) {
    MW_GUARD(&monitor);
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(1ms);
      EXPECT_EQ(yields ? mw_yield(&monitor) : mw_exit(&monitor) | mw_enter(&monitor), 0);
    }
  };
  for (const bool yields : {false, true}) {
    const std::jthread first(hog, yields);
    const std::jthread second(hog, yields);
    for (int entries = 0; entries < 5; ++entries) {
      await("the threads to contend", [this] { return mw_state(&monitor) == MW_INFLATED; });
      std::this_thread::sleep_for(2ms);
      if (enter_for(kPatience / 2, 1) == EINPROGRESS) {
        ASSERT_EQ(loop.next(), Done(1, 0));
      }
      mw_exit(&monitor);
    }
  }
}

// Its own next task is posted by each exit too, and has no need to wake up first.
TEST_P(Race, ALoopThatNeverLeavesItFreeDoesNotStarveAnother) {
  std::atomic<bool> has_begun = false;
  const std::jthread hog([&](const std::stop_token& stop) {
    EventLoop events(GetParam());
    mw_enter(&monitor);
    while (!stop.stop_requested()) {
      has_begun = true;
      EXPECT_EQ(mw_uring_enter(events, &monitor, 1), EINPROGRESS);
      std::this_thread::sleep_for(1ms);
      mw_exit(&monitor);
      EXPECT_EQ(events.next(), Done(1, 0));
    }
    mw_exit(&monitor);
  });
  for (int entries = 0; entries < 5; ++entries) {
    has_begun = false;
    await("the other loop to enter", [&] { return has_begun.load(); });
    if (enter_for(kPatience / 2, 1) == EINPROGRESS) {
      ASSERT_EQ(loop.next(), Done(1, 0));
    }
    mw_exit(&monitor);
  }
}

// Far more requests than the ring has room for.
class Crowd : public EachWay {
 protected:
  static constexpr uint64_t kCrowd = 40'000;
};
RUN_EACH_WAY(Crowd);

TEST_P(Crowd, EntersInOrderLessThoseThatTimeOutOrAreCancelled) {
  std::minstd_rand random(1);
  mw_enter(&monitor);
  for (uint64_t name = 0; name < kCrowd; ++name) {
    const std::chrono::microseconds spread(random() % 1'000'000);
    ASSERT_EQ(enter_for(name % 4 == 1 ? -spread : 1h + spread, name), EINPROGRESS);
  }
  for (uint64_t name = 3; name < kCrowd; name += 4) {
    ASSERT_EQ(mw_uring_cancel(loop, name), 0);
  }
  for (uint64_t ended = 0; ended < kCrowd / 2; ++ended) {
    const auto [name, result] = loop.next();
    ASSERT_EQ(std::pair(name % 2, result), Done(1, name % 4 == 1 ? ETIMEDOUT : ECANCELED));
  }
  mw_exit(&monitor);
  for (uint64_t name = 0; name < kCrowd; name += 2) {
    ASSERT_EQ(next_and_exit(), Done(name, 0));
  }
}

TEST_P(Crowd, IsNotifiedAllAtOnceAndEachHoldsTheMonitorForAWhile) {
  for (uint64_t name = 0; name < kCrowd; ++name) {
    begin_wait(name);
  }
  mw_enter(&monitor);
  mw_notify_all(&monitor);
  mw_exit(&monitor);
  std::vector<bool> seen(kCrowd);
  for (uint64_t count = 0; count < kCrowd; ++count) {
    const auto [name, result] = loop.next();
    ASSERT_EQ(result, 0);
    ASSERT_FALSE(seen.at(name));
    seen[name] = true;
    ASSERT_EQ(loop.poll(), std::nullopt);
    mw_exit(&monitor);
  }
}

}  // namespace
}  // namespace mw::test
