// The table is a forest of binary trees, whose nodes are the entries. The hash of an address spells
// a path from a root down, and the object's entry can be any on that path. An entry never leaves
// its tree, so a search needs no lock. Nor does it lose its object when the last thread detaches,
// so a lock that is used often costs one CAS to find, and keeps its bias. But it is then free for
// the next object that passes, and a path grows only when all its entries are in use.
//
// Two threads must not give one object two entries. So a thread that has found none
//
//   1. claims a free entry on the path, and writes the object in it;
//   2. walks the path again, gives up if the object has another entry, and dooms every other claim;
//   3. ends its claim by a CAS that fails if it has been doomed, and if so starts again.
//
// Of two rivals, at least one sees the other in step 2, since both steps are sequentially
// consistent. Nobody waits for a claim to end. So a thread that is stopped, or that a fork has left
// behind, only keeps one entry from being reused.
#include "lib/monitor/object_table.hpp"

#include <cerrno>

#include "lib/base/address.hpp"
#include "lib/monitor/idle.hpp"
#include "lib/observe/alias.hpp"

namespace mw {

constinit ObjectEntryPool g_object_entries;

namespace {

// The fields of an entry's state. Each attachment and each claim adds a use, which is never taken
// back. So if a CAS on the state succeeds, nobody has attached since it was loaded, and what was
// read of the object and of the monitor in between is still true.
constexpr uint64_t kAttachments = (1U << 30) - 1;
constexpr uint64_t kClaimed = 1U << 30;
constexpr uint64_t kDoomed = 1U << 31;
constexpr uint64_t kOneUse = uint64_t{1} << 32;

// A program that locks one object at a time never needs more entries than there are roots.
constexpr int kObjectRootBits = 12;
Handle g_roots[1 << kObjectRootBits];

// Different addresses have different hashes, so their paths part in the end.
class Path {
 public:
  explicit Path(uintptr_t object)
      : turns_(spread(object) << kObjectRootBits),
        link_(&g_roots[spread(object) >> (64 - kObjectRootBits)]) {}

  // Null at the end.
  ObjectEntry* next() {
    const Handle handle = shared(*link_).load();
    if (handle == 0) {
      return nullptr;
    }
    ObjectEntry& entry = g_object_entries.items()[handle];
    link_ = &entry.children[turns_ >> 63];
    turns_ <<= 1;
    return &entry;
  }

  // At the end: adds an entry, unless another thread has. False if there is no memory.
  bool extend();

 private:
  uint64_t turns_;
  Handle* link_;
};

ObjectEntry& entry_around(const void* word) {
  return *reinterpret_cast<ObjectEntry*>(reinterpret_cast<uintptr_t>(word) & -sizeof(ObjectEntry));
}

// The object that a word of the table serves. Any other word is returned as it is, and is not read:
// observers also ask about locks that have been released, and so may have been unmapped.
const void* object_of(const void* word) {
  using Table = ObjectEntryPool::Table;
  const ObjectEntry& entry = entry_around(word);
  const ObjectEntry* chunk = nullptr;
  for (Handle first = 1; word == &entry.word && (chunk = g_object_entries.items().find(first));
       first += Table::kPerChunk) {
    if (reinterpret_cast<uintptr_t>(word) - reinterpret_cast<uintptr_t>(chunk) < kChunkSize) {
      return reinterpret_cast<const void*>(shared(entry.object).load(kRelaxed));
    }
  }
  return word;
}

bool Path::extend() {
  ObjectEntry* entry = g_object_entries.take(current_node(), Need::wanted);
  if (entry == nullptr) {
    return false;
  }
  store_hint(g_object_of, object_of);  // The CAS publishes it.
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a handle in a link has an entry.
  if (!cas(*link_, 0, entry->handle)) {
    g_object_entries.give_back(*entry);
  }
  return true;
}

// The object is written only under a claim. A thread that sees it replaced may go on to give the
// old one another entry, so the load acquires what the claim did: the old one's last exit.
bool serves(const ObjectEntry& entry, uint64_t state, uintptr_t object) {
  return (state & kClaimed) == 0 && shared(entry.object).load(kAcquire) == object;
}

// ENOENT if the object has no entry.
[[gnu::always_inline]] inline int attach_existing(uintptr_t object, uint64_t*& word) {
  for (Path path(object); ObjectEntry* entry = path.next();) {
    for (uint64_t state = 0; serves(*entry, state = shared(entry->state).load(), object);) {
      if ((state & kAttachments) == kAttachments) {
        return EAGAIN;
      }
      if (cas(entry->state, state, state + kOneUse + 1)) {
        word = &entry->word;
        return 0;
      }
    }
  }
  return ENOENT;
}

// A thread may hold a monitor from which it has detached, and the entry is not free then.
bool try_claim(ObjectEntry& entry, uint64_t state) {
  return (state & (kAttachments | kClaimed)) == 0 && is_idle(Lock{&entry.word}) &&
         cas(entry.state, state, state | kClaimed);
}

// Nobody can reach the monitor, so a bias needs no revocation.
void clear(Lock lock) {
  if (lock.load().is_inflated()) {
    reset(lock);
  }
  shared(*lock.word).store(0, kRelaxed);
}

bool outlasts_rivals(const ObjectEntry& own, uintptr_t object) {
  for (Path path(object); ObjectEntry* entry = path.next();) {
    for (bool is_settled = entry == &own; !is_settled;) {
      const uint64_t state = shared(entry->state).load();
      if (serves(*entry, state, object)) {
        return false;
      }
      is_settled =
          (state & (kClaimed | kDoomed)) != kClaimed || cas(entry->state, state, state | kDoomed);
    }
  }
  return true;
}

// Null if there is no memory. `state` is what the entry had before the claim.
ObjectEntry* claim_on_path(uintptr_t object, uint64_t& state) {
  Path path(object);
  do {
    while (ObjectEntry* entry = path.next()) {
      state = shared(entry->state).load();
      if (try_claim(*entry, state)) {
        return entry;
      }
    }
  } while (path.extend());
  return nullptr;
}

// ENOENT if the caller has to search again.
int attach_new(uintptr_t object, uint64_t*& word) {
  uint64_t state = 0;
  ObjectEntry* entry = claim_on_path(object, state);
  if (entry == nullptr) {
    return ENOMEM;
  }
  clear(Lock{&entry->word});
  shared(entry->object).store(object, kRelease);  // Pairs with serves().
  if (outlasts_rivals(*entry, object) && cas(entry->state, state | kClaimed, state + kOneUse + 1)) {
    word = &entry->word;
    return 0;
  }
  shared(entry->object).store(0, kRelease);
  shared(entry->state).store(state + kOneUse);
  return ENOENT;
}

[[gnu::noinline]] int attach_slowly(uintptr_t object, uint64_t*& word) {
  int outcome = 0;
  while ((outcome = attach_new(object, word)) == ENOENT &&
         (outcome = attach_existing(object, word)) == ENOENT) {
  }
  return outcome;
}

}  // namespace

int attach_object(uintptr_t object, uint64_t*& word) {
  const int outcome = attach_existing(object, word);
  return outcome != ENOENT ? outcome : attach_slowly(object, word);
}

// For a monitor that is not the table's, `entry` is its cache line, and so safe to read.
int detach_object(Lock lock) {
  ObjectEntry& entry = entry_around(lock.word);
  if (lock.word != &entry.word || g_object_entries.items().find(entry.handle) != &entry) {
    return EINVAL;
  }
  if ((shared(entry.state).load(kRelaxed) & kAttachments) == 0) {  // The caller's own is seen.
    return EPERM;
  }
  shared(entry.state).fetch_sub(1);
  return 0;
}

}  // namespace mw
