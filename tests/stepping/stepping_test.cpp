// Stops the owner of a biased lock at each machine instruction of its enter and exit in turn, has a
// rival revoke the bias and go for the lock, and lets the owner go on. Uses x86's trap flag.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <tuple>

#include "tests/support/await.hpp"
#include "tests/support/options.hpp"

namespace mw::test {
namespace {

// Each face says how the owner and the rival take and release a lock in zeroed memory.
struct Monitor {
  mw_monitor_t monitor;

  int own() { return mw_enter(&monitor); }
  int take() { return mw_enter(&monitor); }
  int try_take() { return mw_try_enter(&monitor); }
  int release() { return mw_exit(&monitor); }
};

struct Mutex {
  pthread_mutex_t mutex;

  int own() { return pthread_mutex_lock(&mutex); }
  int take() { return pthread_mutex_lock(&mutex); }
  int try_take() { return pthread_mutex_trylock(&mutex); }
  int release() { return pthread_mutex_unlock(&mutex); }
};

struct ReadLock {
  pthread_rwlock_t lock;

  int own() { return pthread_rwlock_rdlock(&lock); }
  int take() { return pthread_rwlock_wrlock(&lock); }
  int try_take() { return pthread_rwlock_trywrlock(&lock); }
  int release() { return pthread_rwlock_unlock(&lock); }
};

// Calls `at_stop` from a signal handler once the thread has run `count` instructions.
class Stepper {
 public:
  Stepper(int count, std::function<void()> at_stop) : left_(count), at_stop_(std::move(at_stop)) {
    struct sigaction action {};
    action.sa_sigaction = on_trap;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &action, nullptr);
    instance_ = this;
  }

  // False if the code ended first.
  template <class Code>
  bool run(Code code) {
    __asm__ volatile("int3" ::: "memory");
    code();
    ended_ = true;
    return left_ < 0;
  }

 private:
  static void on_trap(int /*signal*/, siginfo_t* /*info*/, void* context) {
    constexpr greg_t kTrapFlag = 0x100;
    greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
    Stepper& self = *instance_;
    flags &= ~kTrapFlag;
    if (self.ended_) {
      return;
    }
    if (self.left_-- > 0) {
      flags |= kTrapFlag;
    } else {
      self.at_stop_();
    }
  }

  static inline Stepper* instance_;
  std::atomic<int> left_;
  std::atomic<bool> ended_ = false;
  std::function<void()> at_stop_;
};

uint64_t revocations() { return counter("signal_revocations") + counter("fence_revocations"); }

enum class Outcome : uint8_t { not_stopped, rival_first, owner_first };

template <class Face>
class Trial {
 public:
  Trial(int depth, bool rival_blocks) : depth_(depth), rival_blocks_(rival_blocks) {
    const Tally biases("biases");
    await("a bias",
          [&] { return lock_->own() == 0 && lock_->release() == 0 && biases.count() > 0; });
  }
  ~Trial() { munmap(lock_, sizeof(Face)); }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  Outcome stop_after(int instructions) {
    std::thread rival([this] { play_rival(); });
    const bool stopped =
        Stepper(instructions, [this] { stand_still(); }).run([this] { play_owner(); });
    go_ = resumed_ = owner_is_done_ = true;
    await("the rival to get the lock", [&] { return rival_has_answer_.load(); });
    rival.join();
    EXPECT_EQ(errors_, 0);
    EXPECT_FALSE(overlapped_);
    EXPECT_GT(revocations(), revocations_before_);
    return !stopped     ? Outcome::not_stopped
           : rival_won_ ? Outcome::rival_first
                        : Outcome::owner_first;
  }

 private:
  enum class Owner : uint8_t { before, inside, after };

  // Nothing here is a fence.
  void play_owner() {
    for (int i = 0; i < depth_; ++i) {
      errors_ |= lock_->own();
    }
    owner_.store(Owner::inside, std::memory_order_release);
    overlapped_ = rival_is_inside_;
    owner_.store(Owner::after, std::memory_order_release);
    for (int i = 0; i < depth_; ++i) {
      errors_ |= lock_->release();
    }
  }

  // It keeps running until the handshake is over, as only a running owner is sent a signal.
  void stand_still() {
    go_ = true;
    while (revocations() == revocations_before_ && !rival_has_answer_) {
    }
    await("the rival",
          [&] { return rival_has_answer_ || (rival_blocks_ && thread_state(rival_tid_) == 'S'); });
    resumed_ = true;
  }

  void play_rival() {
    rival_tid_ = gettid();
    await("the owner to stop", [&] { return go_.load(); });
    const int error = rival_blocks_ ? lock_->take() : lock_->try_take();
    EXPECT_TRUE(error == 0 || (error == EBUSY && !rival_blocks_)) << error;
    if (error == 0) {
      EXPECT_NE(owner_.load(), Owner::inside);
      owner_ == Owner::after ? free_lock() : keep_owner_out();
    }
    rival_has_answer_ = true;
    if (!freed_) {
      await("the owner to finish", [&] { return owner_is_done_.load(); });
      ASSERT_EQ(lock_->try_take(), 0) << "the lock was left held";
      EXPECT_EQ(lock_->release(), 0);
    }
  }

  // The owner may be inside its exit still, but has no more business with the lock.
  void free_lock() {
    EXPECT_EQ(lock_->release(), 0);
    freed_ = mprotect(lock_, sizeof(Face), PROT_NONE) == 0;
  }

  void keep_owner_out() {
    rival_won_ = rival_is_inside_ = rival_has_answer_ = true;
    await("the owner to block",
          [&] { return owner_is_done_ || (resumed_ && thread_state(owner_tid_) == 'S'); });
    rival_is_inside_ = false;
    EXPECT_EQ(lock_->release(), 0);
  }

  Face* const lock_ = static_cast<Face*>(
      mmap(nullptr, sizeof(Face), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const int depth_;
  const bool rival_blocks_;
  const uint64_t revocations_before_ = revocations();
  const pid_t owner_tid_ = gettid();
  std::atomic<pid_t> rival_tid_;
  std::atomic<Owner> owner_ = Owner::before;
  std::atomic<bool> go_, resumed_, owner_is_done_, rival_is_inside_, rival_has_answer_;
  int errors_ = 0;
  bool overlapped_ = false;
  bool rival_won_ = false;
  bool freed_ = false;
};

// The mode of revocation, and whether the rival blocks or only tries.
class EveryInstruction : public testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  template <class Face>
  void stop_everywhere(int depth) {
    std::array<int, 3> seen{};
    const auto times = [&](Outcome outcome) -> int& { return seen[static_cast<int>(outcome)]; };
    for (int count = 0; times(Outcome::not_stopped) == 0 && !HasFailure(); ++count) {
      SCOPED_TRACE("stopped after " + std::to_string(count) + " instructions");
      ++times(Trial<Face>(depth, std::get<bool>(GetParam())).stop_after(count));
    }
    EXPECT_GT(times(Outcome::rival_first), 0);
    EXPECT_GT(times(Outcome::owner_first), 0);
  }

 private:
  const ScopedOption eager_{"bias_after", "0"};
  const ScopedOption mode_{"revocation", std::get<std::string>(GetParam())};
};

TEST_P(EveryInstruction, OfInlinedEnterAndExit) { stop_everywhere<Monitor>(1); }
TEST_P(EveryInstruction, OfNestedEnterAndExit) { stop_everywhere<Monitor>(2); }
TEST_P(EveryInstruction, OfPreloadedLockAndUnlock) { stop_everywhere<Mutex>(1); }
TEST_P(EveryInstruction, OfPreloadedReadLockAndUnlock) { stop_everywhere<ReadLock>(1); }

INSTANTIATE_TEST_SUITE_P(Revoked, EveryInstruction,
                         testing::Combine(testing::Values("fence", "signal"), testing::Bool()));

}  // namespace
}  // namespace mw::test
