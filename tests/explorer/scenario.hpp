// What scenarios are made of. A scenario is a small random program that checks its own results.
// The world around it notices a hang, a data race, a leak, and an access to freed memory.
#pragma once

#include <markword/markword.h>

#include <cerrno>
#include <initializer_list>
#include <new>
#include <string_view>
#include <vector>

#include "futex/futex.hpp"
#include "tests/explorer/world.hpp"

#define CHECK(condition) \
  ((condition) ? void() : mw::test::check_failed(__FILE__, __LINE__, #condition))

#define SCENARIO_OF_COST(name, cost)                                          \
  void name();                                                                \
  const bool name##_is_listed = mw::test::Scenario::add({#name, name, cost}); \
  void name()

#define SCENARIO(name) SCENARIO_OF_COST(name, 1)

namespace mw::test {

struct Scenario {
  std::string_view name;
  void (*play)();
  uint64_t cost;  // Each time that it is played counts as this many rounds.

  static std::vector<Scenario>& all();
  static bool add(Scenario scenario);
};

[[noreturn]] void check_failed(const char* file, int line, const char* condition);

inline bool one_in(uint32_t odds) { return world::choose(odds) == 0; }
inline int between(int least, int most) { return least + world::choose(most - least + 1); }

template <class T>
T one_of(std::initializer_list<T> choices) {
  return choices.begin()[world::choose(choices.size())];
}

inline void maybe_dawdle() {
  if (one_in(2)) {
    world::dawdle();
  }
}

template <class T>
T& create() {
  return *new (world::allocate(sizeof(T))) T;
}

template <class T>
void dispose(T& object) {
  world::release(&object, sizeof object);
}

// A T that lasts until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped() = default;
  ~Scoped() { dispose(object_); }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

  T& operator*() const { return object_; }
  T* operator->() const { return &object_; }

 private:
  T& object_ = create<T>();
};

struct Soon {
  clockid_t clock = one_of({CLOCK_MONOTONIC, CLOCK_REALTIME});
  timespec time = world::deadline_soon(clock);
};

// Blocks, tries, or waits briefly. True if it has the lock.
template <class Object, class Block, class Try, class Timed>
bool lock_somehow(Object* object, Block block, Try attempt, Timed timed) {
  const Soon soon;
  const int refusal = one_of({0, 0, EBUSY, ETIMEDOUT});
  const int error = refusal == 0       ? block(object)
                    : refusal == EBUSY ? attempt(object)
                                       : timed(object, soon.clock, &soon.time);
  CHECK(error == 0 || error == refusal);
  return error == 0;
}

// Threads that are joined at the end of the scope.
class Crew {
 public:
  Crew() = default;
  ~Crew() { join(); }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  world::ThreadName add(std::function<void()> body);
  void add(int count, const std::function<void()>& body);
  void join();

 private:
  std::vector<world::ThreadName> threads_;
};

// Counts events, for a thread that waits for some number of them.
class Progress {
 public:
  void advance();
  void await(uint32_t count) const;

 private:
  uint32_t count_ = 0;
};

// Data under a lock. It is odd while being written.
class Guarded {
 public:
  void write();
  void read() const;

 private:
  uint32_t version_ = 0;
};

// Holds other monitors for a while, so that the caller's lock records near `word`'s are in use.
class Crowding {
 public:
  explicit Crowding(const void* word);
  ~Crowding();
  Crowding(const Crowding&) = delete;
  Crowding& operator=(const Crowding&) = delete;

 private:
  static constexpr size_t kCandidates = 256;  // Enough to have every home slot.

  mw_monitor_t* candidates_ = nullptr;
  std::vector<mw_monitor_t*> held_;
};

// Whether an idle lock gives its ObjectMonitor back by itself.
bool deflates();

}  // namespace mw::test
