// An observer that the protocols have never heard of gets every call, on every kind of lock. It is
// linked to the interposer.
#include "lib/observe/observer.hpp"

#include <gtest/gtest.h>
#include <markword/markword.h>
#include <pthread.h>

#include <string>

namespace mw {
namespace {

// Writes one word for each event on one object.
class Scribe final : public Observer {
 public:
  template <class Calls>
  std::string hear(const void* object, Calls calls) {
    text_.clear();
    object_ = object;
    calls();
    object_ = nullptr;
    return text_;
  }

 private:
  void write(const Access& access, const std::string& word) {
    if (access.lock.object == object_) {
      text_ += word + (access.entries > 1 ? std::to_string(access.entries) : "") + " ";
    }
  }

  void before_acquire(const Access& access) override {
    write(access, access.may_give_up ? "try" : access.shared ? "read" : "lock");
  }
  void after_acquire(const Access& access, bool acquired) override {
    write(access, acquired ? "got" : "no");
  }
  void before_release(const Access& access) override { write(access, "release"); }
  void before_suspend(const Access& access) override { write(access, "suspend"); }
  void after_resume(const Access& access) override { write(access, "resume"); }
  void before_wait(const ConditionWait& wait) override { write(wait.lock, "wait"); }
  void after_wait(const ConditionWait& wait, int /*result*/) override { write(wait.lock, "back"); }
  void on_destroy(const Access& access) override { write(access, "destroy"); }

  const void* object_ = nullptr;
  std::string text_;
};

Scribe g_scribe;
constexpr timespec kLongAgo{};

// Before the first lock call of the program's libraries.
void listen() { add_observer(g_scribe, Hears::every_call); }
[[gnu::used, gnu::section(".preinit_array")]] void (*const kListen)() = listen;

TEST(Observer, HearsEveryCallOnAMonitor) {
  mw_monitor_t monitor = MW_MONITOR_INIT;
  const auto calls = [&] {
    mw_enter(&monitor);
    mw_try_enter(&monitor);
    mw_wait_until(&monitor, CLOCK_MONOTONIC, &kLongAgo);
    mw_exit(&monitor);
    mw_exit(&monitor);
    mw_destroy(&monitor);
  };
  EXPECT_EQ(g_scribe.hear(&monitor, calls),
            "lock got try got2 wait2 suspend2 resume2 back2 release2 release destroy ");
}

TEST(Observer, HearsEveryCallOnAMutexHoweverOftenItIsUsed) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
  const auto calls = [&] {
    pthread_mutex_lock(&mutex);
    EXPECT_EQ(pthread_mutex_trylock(&mutex), EBUSY);
    pthread_cond_timedwait(&cond, &mutex, &kLongAgo);
    pthread_mutex_unlock(&mutex);
  };
  for (int round = 0; round < 1000; ++round) {
    ASSERT_EQ(g_scribe.hear(&mutex, calls), "lock got try no wait back release ");
  }
  EXPECT_EQ(g_scribe.hear(&mutex, [&] { pthread_mutex_destroy(&mutex); }), "destroy ");
}

TEST(Observer, HearsEveryCallOnAReadWriteLock) {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  const auto calls = [&] {
    pthread_rwlock_rdlock(&lock);
    pthread_rwlock_trywrlock(&lock);
    pthread_rwlock_unlock(&lock);
    pthread_rwlock_wrlock(&lock);
    pthread_rwlock_unlock(&lock);
    pthread_rwlock_destroy(&lock);
  };
  EXPECT_EQ(g_scribe.hear(&lock, calls), "read got try no release lock got release destroy ");
}

}  // namespace
}  // namespace mw
