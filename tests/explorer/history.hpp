// The atomic accesses to eight aligned bytes, in their coherence order. This is the memory model.
//
// That order need not be the one in which the threads ran. An access may take a *place* before
// stores that were made already: a load then gets a stale value, and a store is overwritten by one
// that ran earlier. Only C++'s rules limit the choice:
//
//   1. It cannot go before an access to the same bytes that happens before it.
//   2. No store comes between a read-modify-write and the store that it read.
//   3. Sequentially consistent accesses must fit into some one order, which agrees with
//      happens-before and with every history. That need not be the order of running either.
//
// A release sequence goes on through read-modify-writes, and through its own thread's stores. The
// second is C++17's rule, which AArch64 keeps, as it never reorders stores to one address.
//
// Accesses may differ in size. Those with no byte in common do not limit each other, and a store
// goes only before one that covers all its bytes.
#pragma once

#include <atomic>
#include <vector>

#include "tests/explorer/vector_clock.hpp"

namespace mw::sim {

// What a thread knows, and what a release passes on.
struct View {
  VectorClock happened;   // A thread's time advances after each release.
  VectorClock fenced;     // Counts for rule 1 as if it had happened, but excuses no data race.
  VectorClock sequenced;  // For rule 3. Its time advances at each sequentially consistent access.

  void join(const View& other) {
    happened.join(other.happened);
    fenced.join(other.fenced);
    sequenced.join(other.sequenced);
  }

  [[nodiscard]] bool sees(Moment moment) const {
    return happened.has(moment) || fenced.has(moment);
  }

  // What an asymmetric barrier passes on.
  [[nodiscard]] View across_fence() const {
    View view{{}, fenced, sequenced};
    view.fenced.join(happened);
    return view;
  }
};

// An access by the running thread. One that both reads and writes is a read-modify-write.
struct Operation {
  uint8_t bytes;  // A bit for each.
  bool reads;
  bool writes;
  std::memory_order order;
};

// The part of rule 3 that runs against time, and so is in no view: an access that took a place
// before a store precedes it, and all that has followed from it.
class Overtakings {
 public:
  void add(const VectorClock& earlier, Moment store) { all_.push_back({earlier, store}); }
  [[nodiscard]] VectorClock complete(VectorClock sequenced) const;

 private:
  struct Overtaking {
    VectorClock earlier;
    Moment store;
  };
  std::vector<Overtaking> all_;
};

class History {
 public:
  using Place = size_t;  // The number of events before it.

  // `memory` always has the value at the last place.
  explicit History(uint64_t* memory) : memory_(memory) {}

  [[nodiscard]] Place last_place() const { return events_.size(); }
  [[nodiscard]] bool has_store_to(uint8_t bytes) const { return (stored_to_ & bytes) != 0; }

  // Some earlier place that rule 1 allows, or the last if there is none.
  [[nodiscard]] Place choose_earlier_place(uint8_t bytes, const View& view) const;

  // Whether the other rules allow it too.
  [[nodiscard]] bool allows(Place place, Operation operation, const View& view,
                            const Overtakings& overtakings) const;

  // Of the eight bytes, only the chosen ones mean anything, in this value and in the next.
  [[nodiscard]] uint64_t value_at(Place place, uint8_t bytes) const;
  void perform(Place place, Operation operation, uint64_t value, View& view,
               Overtakings& overtakings);

  // For a plain store, which all that came before must happen before.
  void forget(uint8_t bytes);

 private:
  struct Event {
    Operation operation;
    Moment moment;
    uint64_t overwritten;
    View view;  // What a store releases. If it is sequentially consistent, what precedes it.

    [[nodiscard]] bool stores_to(uint8_t bytes) const {
      return operation.writes && (operation.bytes & bytes) != 0;
    }
    [[nodiscard]] Moment rank() const { return view.sequenced.latest(moment.thread); }
  };

  [[nodiscard]] View released_at(Place place, uint8_t bytes) const;
  [[nodiscard]] bool follows_own_store(Place place, uint8_t bytes) const;
  [[nodiscard]] View view_after(Place place, Operation operation, View view) const;
  void insert_load(Place place, const Event& load);
  void insert_store(Place place, Event store, uint64_t value);

  uint64_t* memory_;
  uint8_t stored_to_ = 0;
  std::vector<Event> events_;
};

}  // namespace mw::sim
