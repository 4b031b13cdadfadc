#include "tests/counting/locks.hpp"

#include "futex/futex.hpp"
#include "tests/counting/machine.hpp"
#include "tests/explorer/pthread_objects.hpp"

namespace mw::counting {
namespace {

class TestAndSet final : public Lock {
 public:
  void lock() override {
    while (shared(held_).exchange(true)) {
      Port::pause();
    }
  }
  void unlock() override { shared(held_).store(false); }

 private:
  bool held_;
};

// Mellor-Crummey and Scott's queue lock, where each waiter spins on a line of its own.
class Mcs final : public Lock {
 public:
  void lock() override {
    Place& own = places_[own_cpu()];
    shared(own.next).store(nullptr);
    shared(own.waits).store(true);
    if (Place* ahead = shared(tail_).exchange(&own)) {
      shared(ahead->next).store(&own);
      spin_while([&] { return shared(own.waits).load(); });
    }
  }

  void unlock() override {
    Place& own = places_[own_cpu()];
    if (shared(own.next).load() != nullptr || !cas(tail_, &own, nullptr)) {
      while (shared(own.next).load() == nullptr) {
      }
      shared(shared(own.next).load()->waits).store(false);
    }
  }

 private:
  struct alignas(kCacheLine) Place {
    Place* next;
    bool waits;
  };

  static void spin_while(auto condition) {
    while (condition()) {
      Port::pause();
      work(kMicrosecond);  // Looks that hit the cache count as nothing, and take long to play.
    }
  }

  Place* tail_;
  Place places_[kMaxCpus];
};

// A pthread lock has to find out what kind it is before each call, and glibc's do. That can fetch
// its line twice: to read, and then to write.
void read_kind(const int& kind) { static_cast<void>(load_hint(kind)); }

// As glibc's default mutex: 0 is free, 1 is held, and 2 may have sleepers. It notes its owner too.
class GlibcStyle final : public Lock {
 public:
  void lock() override {
    read_kind(kind_);
    if (uint32_t seen = 0; !shared(word_).compare_exchange_strong(seen, 1)) {
      if (seen == 2) {
        futex::wait(&word_, 2);
      }
      while (shared(word_).exchange(2) != 0) {
        futex::wait(&word_, 2);
      }
    }
    owner_ = own_cpu();
  }

  void unlock() override {
    read_kind(kind_);
    owner_ = -1;
    if (shared(word_).exchange(0) == 2) {
      futex::wake(&word_);
    }
  }

 private:
  uint32_t word_;
  int owner_;
  int kind_;
};

// A read-write lock in one word. A reader adds itself, even under a writer, and so never retries.
// It prefers readers, as glibc's does by default, and nobody spins.
class SingleWord final : public Lock {
 public:
  void lock_shared() override {
    read_kind(kind_);
    for (uint32_t seen = shared(word_).fetch_add(kReader) + kReader; (seen & kWriter) != 0;) {
      seen = sleep(seen, kReadersSleep);
    }
  }

  void unlock_shared() override {
    read_kind(kind_);
    if (shared(word_).fetch_sub(kReader) == (kReader | kWritersSleep)) {
      wake_writer();
    }
  }

  void lock() override {
    read_kind(kind_);
    for (uint32_t seen = 0, others = 0;;) {
      if ((seen & ~kWritersSleep) != 0) {
        seen = sleep(seen, kWritersSleep);
        others = kWritersSleep;
      } else if (shared(word_).compare_exchange_strong(seen, seen | kWriter | others)) {
        return;
      }
    }
  }

  void unlock() override {
    read_kind(kind_);
    const uint32_t before = shared(word_).fetch_and(~(kWriter | kReadersSleep));
    if ((before & kReadersSleep) != 0) {
      futex::wake(&word_, futex::kEveryone, kReadersSleep);
    } else if (before == (kWriter | kWritersSleep)) {
      wake_writer();
    }
  }

 private:
  static constexpr uint32_t kWriter = 1;
  static constexpr uint32_t kReadersSleep = 2;
  static constexpr uint32_t kWritersSleep = 4;
  static constexpr uint32_t kReader = 8;

  // Returns the word as it is afterwards.
  uint32_t sleep(uint32_t seen, uint32_t flag) {
    if ((seen & flag) == 0 && !shared(word_).compare_exchange_strong(seen, seen | flag)) {
      return seen;
    }
    futex::wait(&word_, seen | flag, {}, flag);
    return shared(word_).load();
  }

  void wake_writer() {
    if (cas(word_, kWritersSleep, 0)) {
      futex::wake(&word_, 1, kWritersSleep);
    }
  }

  uint32_t word_;
  int kind_;
};

class OurMutex final : public Lock {
 public:
  void lock() override { interposed_pthread_mutex_lock(&mutex_); }
  void unlock() override { interposed_pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t mutex_;
};

class OurMonitor final : public Lock {
 public:
  void lock() override { mw_enter(&monitor_); }
  void unlock() override { mw_exit(&monitor_); }

 private:
  mw_monitor_t monitor_;
};

class OurRwLock final : public Lock {
 public:
  void lock() override { interposed_pthread_rwlock_wrlock(&rwlock_); }
  void unlock() override { interposed_pthread_rwlock_unlock(&rwlock_); }
  void lock_shared() override { interposed_pthread_rwlock_rdlock(&rwlock_); }

 private:
  pthread_rwlock_t rwlock_;
};

template <class T>
Lock& make() {
  return *new (allocate(sizeof(T))) T();
}

}  // namespace

Lock& make_lock(Kind kind) {
  switch (kind) {
    case Kind::test_and_set:
      return make<TestAndSet>();
    case Kind::mcs:
      return make<Mcs>();
    case Kind::glibc_style:
      return make<GlibcStyle>();
    case Kind::single_word:
      return make<SingleWord>();
    case Kind::mutex:
      return make<OurMutex>();
    case Kind::monitor:
      return make<OurMonitor>();
    default:
      return make<OurRwLock>();
  }
}

}  // namespace mw::counting
