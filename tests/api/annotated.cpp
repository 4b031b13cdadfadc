// A user's program, for Clang's -Wthread-safety. It is right unless MISTAKES is defined.
//
// With Clang the standard's guards are our specializations, and with g++ they are the originals.
// It runs with both, which shows that they behave alike.
#include <cstdio>
#include <markword/markword.hpp>

#define CHECK(condition) ((condition) ? void() : fail(__LINE__))

namespace {

using markword::Monitor;
using markword::SharedMutex;
using namespace std::chrono_literals;

[[noreturn]] void fail(int line) {
  std::fprintf(stderr, "the check on line %d failed\n", line);
  std::abort();
}

struct Account {
  void deposit(int amount) {
    const std::lock_guard lock(monitor);
    balance += amount;
    monitor.notify_all();
  }

  void deposit_in_ones(int amount) {
    const std::scoped_lock lock(monitor);
    if (amount > 0) {
      deposit(1);
      deposit_in_ones(amount - 1);
    }
  }

  void add_interest() MW_REQUIRES(monitor) {
    MW_GUARD(monitor.native_handle());
    balance *= 2;
  }

  int withdraw_all() {
    std::unique_lock lock(monitor);
    monitor.wait([this]() MW_REQUIRES(monitor) { return balance > 0; });
    lock.unlock();
    deposit(0);
    lock.lock();
    add_interest();
    return std::exchange(balance, 0);
  }

  void transfer(Account& to, int amount) {
    const std::scoped_lock both(monitor, to.monitor);
    balance -= amount;
    to.balance += amount;
  }

  void transfer_the_old_way(Account& to, int amount) {
    std::lock(monitor, to.monitor);
    const std::lock_guard ours(monitor, std::adopt_lock);
    const std::unique_lock theirs(to.monitor, std::adopt_lock);
    balance -= amount;
    to.balance += amount;
  }

  Monitor monitor;
  int balance MW_GUARDED_BY(monitor) = 0;
};

struct Setting {
  int get() const {
    const std::shared_lock lock(mutex);
    return value;
  }

  bool try_to_set(int next) {
    const std::unique_lock lock(mutex, 1ms);
    if (lock) {
      value = next;
    }
    return lock.owns_lock();
  }

  int await_change() const {
    std::condition_variable_any changed;
    std::shared_lock lock(mutex, std::defer_lock);
    lock.lock();
    changed.wait_for(lock, 0s, [this] {
      mutex.assert_held_shared();
      return value != 0;
    });
    return value;
  }

  void increment() {
    if (mutex.try_lock_for(1s)) {
      ++value;
      mutex.unlock();
    }
  }

  mutable SharedMutex mutex;
  int value MW_GUARDED_BY(mutex) = 0;
};

template <class Guard>
Guard pass_on(SharedMutex& mutex) {
  Guard guard(mutex);
  return guard;
}

template <class Guard>
void finish(Guard& guard) {
  guard.unlock();
}

template <class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const std::system_error&) {
    return true;
  }
  return false;
}

template <class Guard>
void move_about() {
  SharedMutex mutex;
  Guard first = pass_on<Guard>(mutex);
  Guard second(std::move(first));
  first = std::move(second);
  CHECK(first && first.mutex() == &mutex);
  finish(first);
  CHECK(!first && mw_rwlock_destroy(mutex.native_handle()) == 0);
}

template <class Guard>
void use_the_rest() MW_NO_THREAD_SAFETY_ANALYSIS {
  SharedMutex mutex;
  Guard empty;
  CHECK(throws([&]() MW_NO_THREAD_SAFETY_ANALYSIS { empty.lock(); }));
  CHECK(throws([&] { empty.unlock(); }));
  Guard guard(mutex, std::try_to_lock);
  CHECK(throws([&] { guard.try_lock(); }));
  swap(guard, empty);
  guard = Guard(*empty.release(), std::adopt_lock);
  guard.unlock();
  CHECK(guard.try_lock_for(1s) && guard.owns_lock());
  guard = Guard();
  CHECK(mw_rwlock_destroy(mutex.native_handle()) == 0);
}

void use_synchronized() {
  markword::Synchronized<int> count;
  markword::Synchronized<int, SharedMutex> limit(1);
  {
    const auto locked = count.lock();
    count.monitor().notify_all();
    locked.await([&] { return *locked == 0; });
    markword::Condition changed;
    changed.wait_for(locked, 0s);
    changed.wait_for(locked.monitor(), 0s);
  }
  const auto [to, from] = markword::lock_both(count, std::as_const(limit));
  *to = *from;
  CHECK(*count.lock() == 1);
}

void lock_by_address(const int& one, const int& other) {
  markword::synchronized(&one)->notify_all();
  const auto lock = markword::synchronized(&one);
  lock->wait_for(0s);
  markword::Condition().wait_for(*lock, 0s);

  const markword::MonitorOf first(&one);
  const markword::MonitorOf second(&other);
  const std::scoped_lock both(first, second);
  second->notify_all();
}

}  // namespace

int main() {
  Account ann;
  Account bob;
  ann.deposit_in_ones(5);
  ann.transfer(bob, 1);
  ann.transfer_the_old_way(bob, 2);
  CHECK(ann.withdraw_all() == 4 && bob.withdraw_all() == 6);
  CHECK(ann.monitor.is_idle() && bob.monitor.is_idle());

  Setting setting;
  CHECK(setting.try_to_set(1));
  setting.increment();
  CHECK(setting.await_change() == 2 && setting.get() == 2);

  move_about<std::unique_lock<SharedMutex>>();
  move_about<std::shared_lock<SharedMutex>>();
  use_the_rest<std::unique_lock<SharedMutex>>();
  use_the_rest<std::shared_lock<SharedMutex>>();
  use_synchronized();
  lock_by_address(1, 2);
}

#ifdef MISTAKES
void mistakes(Account& ann, Account& bob, Setting& setting) {
  ann.balance++;       // expected-error {{requires holding monitor 'ann.monitor'}}
  ann.add_interest();  // expected-error {{requires holding monitor}}
  ann.monitor.wait();  // expected-error {{'ann.monitor'}}
  markword::MonitorOf of(&ann);
  of->notify_one();        // expected-error {{requires holding}}
  setting.mutex.unlock();  // expected-error {{was not held}}
  {
    const std::lock_guard lock(ann.monitor);
    bob.balance++;  // expected-error {{'bob.monitor'}} expected-note {{near match}}
  }
  ann.balance++;  // expected-error {{requires holding monitor}}
  std::unique_lock lock(bob.monitor);
  lock.unlock();
  bob.balance++;  // expected-error {{requires holding monitor}}
  const std::shared_lock reading(setting.mutex);
  setting.value++;  // expected-error {{exclusively}}
}
#endif
