// The exported calls for objects without a monitor, for collectors and for debuggers.
#include <markword/markword.h>

#include <cerrno>

#include "lib/api/first_copy.hpp"
#include "lib/api/lock_of.hpp"
#include "lib/base/address.hpp"
#include "lib/monitor/idle.hpp"
#include "lib/monitor/object_table.hpp"
#include "lib/monitor/observed.hpp"
#include "lib/monitor/snapshot.hpp"

using namespace mw;

int mw_attach(const void* object, mw_monitor_t** monitor) {
  MW_PASS_TO_FIRST_COPY(mw_attach, object, monitor)
  if (untagged(object) == 0 || monitor == nullptr) {
    return EINVAL;
  }
  uint64_t* word = nullptr;
  const int error = attach_object(untagged(object), word);
  *monitor = reinterpret_cast<mw_monitor_t*>(word);
  return error;
}

int mw_detach(mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_detach, monitor)
  return monitor != nullptr ? detach_object(lock_of(monitor)) : EINVAL;
}

int mw_move(mw_monitor_t* from, mw_monitor_t* to) {
  MW_PASS_TO_FIRST_COPY(mw_move, from, to)
  if (from == to) {
    return 0;
  }
  const int error = move(lock_of(from), lock_of(to));
  if (error == 0) {
    observe_end(lock_of(from));
    observe_end(lock_of(to));
  }
  return error;
}

int mw_forward(mw_monitor_t* from, mw_monitor_t* to) {
  MW_PASS_TO_FIRST_COPY(mw_forward, from, to)
  if (to == nullptr || to == from || !MarkWord::can_point_to(reinterpret_cast<uintptr_t>(to))) {
    return EINVAL;
  }
  observe_end(lock_of(to));  // Once it is published, it may be locked.
  events::tell_of_call(&Observer::before_forwarding, to);
  const int error = forward(lock_of(from), lock_of(to));
  if (error == 0) {
    observe_end(lock_of(from));
  }
  return error;
}

mw_monitor_t* mw_forwardee(const mw_monitor_t* monitor) {
  MW_PASS_TO_FIRST_COPY(mw_forwardee, monitor)
  const MarkWord mark = lock_of(monitor).load();
  if (!mark.is_marked()) {
    return nullptr;
  }
  auto* to = reinterpret_cast<mw_monitor_t*>(mark.forwardee());
  events::tell_of_call(&Observer::after_following, to);
  return to;
}

int mw_snapshot(const mw_monitor_t* monitor, mw_snapshot_t* snapshot, mw_thread_t* threads,
                size_t capacity) {
  MW_PASS_TO_FIRST_COPY(mw_snapshot, monitor, snapshot, threads, capacity)
  if (snapshot == nullptr || (threads == nullptr && capacity != 0)) {
    return EINVAL;
  }
  return take_snapshot(lock_of(monitor), *snapshot, {threads, capacity});
}
