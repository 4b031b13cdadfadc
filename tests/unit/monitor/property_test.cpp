// Random calls from several threads, each compared with the reference monitor. A call ends or parks
// before the next begins, so the seed decides the whole run. --gtest_random_seed=N tries others.
#include <random>

#include "tests/unit/fixture.hpp"
#include "tests/unit/monitor/reference_monitor.hpp"

namespace mw::test {
namespace {

constexpr int kThreads = 4;
constexpr int kSeeds = 30;
constexpr int kSteps = 120;

enum class Start : uint8_t { unlocked, hashed, biased, held_biased, held_thin, held_inflated };
constexpr std::array kStartNames{"unlocked",    "hashed",    "biased",
                                 "held_biased", "held_thin", "held_inflated"};

class Comparison {
 public:
  Comparison(Start start, int seed) : random_(seed) {
    switch (start) {
      case Start::unlocked:
        break;
      case Start::hashed:
        hash_ = mw_hash(&real_);
        break;
      case Start::biased:
        threads_[0].run([&] { return bias_to_caller(real_); });
        break;
      default:
        const mw_state_t state = kHeldStates.at(size_t(start) - size_t(Start::held_biased));
        threads_[0].run([&] { return enter_as(state, real_); });
        model_.enter(0);
    }
  }

  void run() {
    const ScopedOption qmode("qmode", choose({"0", "1", "2", "3", "4"}));
    const ScopedOption revocation("revocation", choose({"signal", "fence"}));
    const ScopedOption bias_after("bias_after", choose({"0", "2", "256"}));
    const ScopedOption deflate("deflate", choose({"on", "on", "off"}));
    const ScopedOption spin("spin", choose({"on", "off"}));
    for (int i = 0; i < kSteps; ++i) {
      step(pick(kThreads));
    }
    while (!model_.is_idle()) {
      wind_down(pick(kThreads));
    }
    check(mw_destroy(&real_) == 0, "destroy");
  }

 private:
  int pick(int choices) { return static_cast<int>(random_() % choices); }
  const char* choose(std::initializer_list<const char*> values) {
    return values.begin()[pick(static_cast<int>(values.size()))];
  }

  // Threads may be blocked for good once the two have diverged, so the run cannot go on.
  void check(bool agrees, const char* what) const {
    if (!agrees) {
      ADD_FAILURE() << "differs from the reference in " << what << ", after\n" << history_;
      std::abort();
    }
  }

  void step(int thread) {
    if (model_.is_blocked(thread)) {
      return pick(4) == 0 ? interrupt(thread) : void();
    }
    switch (pick(20)) {
      case 0 ... 2:
        return call(thread, "enter", mw_enter, model_.enter(thread));
      case 3:
        return call(thread, "try_enter", mw_try_enter, model_.try_enter(thread, EBUSY));
      case 4:
        return call(thread, "enter_until", enter_expired, model_.try_enter(thread, ETIMEDOUT));
      case 5 ... 10:
        return call(thread, "exit", mw_exit, model_.exit(thread));
      case 11 ... 12:
        return call(thread, "wait", mw_wait, model_.wait(thread, false));
      case 13:
        return model_.has_entrants()
                   ? void()
                   : call(thread, "wait_until", wait_expired, model_.wait(thread, true));
      case 14:
        return call(thread, "notify", mw_notify, model_.notify(thread, 1));
      case 15:
        return call(thread, "notify_all", mw_notify_all, model_.notify(thread, kThreads));
      case 16:
        return call(thread, "yield", mw_yield, model_.yield(thread));
      case 17:
        return interrupt(thread);
      default:
        return inspect(thread);
    }
  }

  void wind_down(int thread) {
    if (model_.is_waiting(thread)) {
      interrupt(thread);
    } else if (model_.is_held_by(thread)) {
      call(thread, "exit", mw_exit, model_.exit(thread));
    }
  }

  void call(int thread, const char* name, Actor::Call function, ReferenceMonitor::Result expected) {
    history_ += std::to_string(thread) + ":" + name + " ";
    if (expected) {
      check(threads_[thread].run(function, real_) == *expected, "the result");
    } else {
      check(threads_[thread].start_and_park(function, real_), "blocking");
    }
    settle();
  }

  // An interrupted waiter parks again, as an entrant, unless the monitor is free.
  void interrupt(int thread) {
    history_ += "interrupt:" + std::to_string(thread) + " ";
    const Tally parks("parks");
    const bool parks_again = model_.is_waiting(thread) && !model_.is_free();
    model_.interrupt(thread);
    check(mw_interrupt(threads_[thread].id()) == 0, "interrupt");
    await("the interrupted waiter", [&] { return !parks_again || parks.count() > 0; });
    settle();
  }

  void inspect(int thread) {
    history_ += std::to_string(thread) + ":inspect ";
    threads_[thread].run([&] {
      check(mw_holds(&real_) == model_.is_held_by(thread), "holds");
      check(mw_is_idle(&real_) == model_.is_idle(), "is_idle");
      check(mw_interrupted() == model_.take_interrupt(thread), "the interrupt flag");
      check(mw_age(&real_) == age_, "the age");
      age_ = pick(MW_MAX_AGE + 1);
      mw_set_age(&real_, age_);
      if (hash_ != 0 || pick(8) == 0) {
        const uint32_t known = std::exchange(hash_, mw_hash(&real_));
        check(hash_ != 0 && (known == 0 || hash_ == known), "the hash");
      }
      return 0;
    });
  }

  // The reference lets any entrant have a free monitor. All the others must stay blocked.
  void settle() {
    await("an entrant to get the free monitor", [&] {
      for (int thread = 0; thread < kThreads && model_.is_free(); ++thread) {
        if (model_.is_blocked(thread) && !model_.is_waiting(thread) && threads_[thread].is_done()) {
          check(threads_[thread].finish() == model_.admit(thread), "a blocked call's result");
        }
      }
      return !model_.is_free() || !model_.has_entrants();
    });
    for (int thread = 0; thread < kThreads; ++thread) {
      if (model_.is_blocked(thread)) {
        await_asleep(threads_[thread].tid());
        check(!threads_[thread].is_done(), "who is blocked");
      }
    }
  }

  std::mt19937 random_;
  mw_monitor_t real_ = MW_MONITOR_INIT;
  ReferenceMonitor model_;
  uint32_t hash_ = 0;
  unsigned age_ = 0;
  std::string history_;
  std::array<Actor, kThreads> threads_;
};

using Property = testing::TestWithParam<Start>;

INSTANTIATE_TEST_SUITE_P(, Property,
                         testing::Values(Start::unlocked, Start::hashed, Start::biased,
                                         Start::held_biased, Start::held_thin,
                                         Start::held_inflated),
                         [](const auto& test) { return kStartNames.at(test.index); });

TEST_P(Property, AgreesWithTheReference) {
  const int first = (GTEST_FLAG_GET(random_seed) * 10 + static_cast<int>(GetParam())) * kSeeds;
  for (int seed = first; seed < first + kSeeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Comparison(GetParam(), seed).run();
  }
}

}  // namespace
}  // namespace mw::test
