// What checked processes tell `markword check`, and the file through which they tell it.
//
// The file is a ring of slots that every thread of every process writes, and the command reads. An
// event is in the ring before the call that caused it goes on. So the command sees events in an
// order that agrees with all the program's synchronisation, however the program ends.
//
// A slot's state names the ticket that it serves, and its phase:
//
//   from     to        by
//   empty    writing   the thread that takes the ticket; anyone may then advance `head`
//   writing  full      that thread
//   full     empty     the command, for the ticket of the next lap
//   writing  retired   the command, if the writer is stopped or dead. Nobody uses the slot again,
//                      so a writer that comes back harms nothing, and takes another ticket
//
// Stacks and modules are entries of the profile that the file lies beside.
#pragma once

#include <pthread.h>

#include "lib/observe/lock_traits.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::checker {

using profile::CodeAddress;
using profile::LockType;
using profile::Ref;

// Added to the name of the profile.
inline constexpr std::string_view kRingSuffix = ".check";

// Threads and processes are numbered from 1, over the whole run.
using Serial = uint32_t;

// Within its process a lock is known by its address and its stamp, which tells it from earlier
// locks at that address. A process-shared lock is known by its stamp alone. A monitor has none.
struct LockName {
  // Is set in the address of an object that is locked by it, whose first member may be a lock too.
  static constexpr uint64_t kWholeObject = uint64_t{1} << 63;

  [[nodiscard]] uint64_t plain_address() const { return address & ~kWholeObject; }

  uint64_t address;
  uint32_t stamp;
  uint16_t type;  // A LockType.
  LockTraits traits;
};

enum class EventKind : uint8_t {
  // These have a ThreadName.
  thread_started,
  thread_renamed,

  // `other` is a thread's serial, or a pthread_t.
  creating,      // The thread `other`, or a process whose first thread that is.
  created,       // The thread `depth`, as the pthread_t `other`.
  joining,       // The pthread_t `other`.
  joined,        // What it was joining.
  thread_ended,  // It leaves its holds behind.

  first_used,  // Any earlier lock at this address is gone.
  gone,        // It is destroyed or initialised again.
  holding,     // It comes after the first `depth` holds that the thread has told.
  wanting,     // It would wait for the lock, and has not told that with these holds before.
  blocked,     // It is about to sleep for the lock, with no deadline.
  resumed,     // It is no longer blocked, waiting or joining.

  // `other` is a condition's address.
  waiting,  // It gives the lock up meanwhile. No condition means a yield.
  signalling,
  condition_gone,

  // `other` is the thread that holds the lock, if that is known, and `depth` its stack.
  stray_release,
  held_at_destroy,
};

struct EventFlags {
  bool shared : 1 = false;  // For reading.
  bool timed : 1 = false;
  bool is_new : 1 = false;  // Of a wait: its holds have not been told with this condition before.
  bool keeps_lock : 1 = false;  // Of a wait: the mutex is recursive, and stays held.
  bool woken : 1 = false;       // Of `resumed`: a wait has ended before its deadline.
  bool succeeds : 1 = false;    // Of a misuse: the call takes effect.
};

struct LockEvent {
  LockName lock{};
  CodeAddress place{};  // Of a lock in a module.
  uint64_t other = 0;
  Ref stack = 0;
  uint32_t depth = 0;  // Unless the kind says otherwise, how many of the told holds the thread has.
};

struct ThreadName {
  Serial process;
  Serial forked_from;  // A process, or 0.
  uint32_t pid;
  uint32_t tid;
  uint64_t handle;
  CodeAddress program;
  std::array<char, 16> text;
};

struct Event {
  EventKind kind;
  EventFlags flags;
  Serial thread;
  union {
    LockEvent on{};
    ThreadName name;
  };
};

enum class Phase : uint8_t { empty, writing, full, retired };

struct Slot {
  // Counts laps, not tickets, so that a file of zeros is an empty ring.
  static constexpr uint64_t kCount = 1 << 16;
  static constexpr uint64_t state_of(uint64_t ticket, Phase phase) {
    return ticket / kCount << 2 | static_cast<uint64_t>(phase);
  }
  static constexpr uint64_t kRetired = static_cast<uint64_t>(Phase::retired);

  uint64_t state;
  Event event;
};

struct Ring {
  // Robust, and held by the command for as long as it reads. Processes only look at it.
  pthread_mutex_t reader;

  uint64_t process_bytes;  // What each process may use for its threads and their holds.
  uint64_t orders_kept;    // How many the command has now, so that processes can size their caches.
  uint32_t first_stamp;    // Of process-shared locks. It is random, as files outlast a run.

  alignas(64) uint64_t head;
  uint32_t stamps;  // These two count what has been given out.
  Serial serials;
  uint32_t unchecked_threads;  // There was no memory for them.

  alignas(64) std::array<Slot, Slot::kCount> slots;

  Slot& slot_of(uint64_t ticket) { return slots[ticket % Slot::kCount]; }
};

static_assert(sizeof(Slot) == 64);

}  // namespace mw::checker
