// The locks whose costs are counted, behind one interface.
#pragma once

#include <cstdint>

namespace mw::counting {

enum class Kind : uint8_t {
  test_and_set,  // These two have known counts, which check the instrument.
  mcs,
  glibc_style,  // These two are baselines.
  single_word,
  mutex,  // These are markword's.
  monitor,
  rwlock,
};

class Lock {
 public:
  virtual void lock() = 0;
  virtual void unlock() = 0;
  virtual void lock_shared() { lock(); }
  virtual void unlock_shared() { unlock(); }

 protected:
  ~Lock() = default;
};

// It starts a cache line, which it shares with no data.
Lock& make_lock(Kind kind);

}  // namespace mw::counting
