#include "tests/explorer/history.hpp"

#include <bit>
#include <utility>

namespace mw::sim {
namespace {

static_assert(std::endian::native == std::endian::little);

bool is_sequenced(Operation operation) { return operation.order == std::memory_order_seq_cst; }

bool acquires(Operation operation) {
  return operation.reads && operation.order != kRelaxed && operation.order != kRelease;
}

bool releases(Operation operation) {
  return operation.writes && operation.order != kRelaxed && operation.order != kAcquire;
}

uint64_t with_bytes(uint64_t value, uint8_t bytes, uint64_t from) {
  uint64_t mask = 0;
  for (int byte = 0; byte < 8; ++byte) {
    mask |= (bytes >> byte & 1) * (uint64_t{0xff} << 8 * byte);
  }
  return (value & ~mask) | (from & mask);
}

}  // namespace

VectorClock Overtakings::complete(VectorClock sequenced) const {
  for (VectorClock before; std::exchange(before, sequenced) != sequenced;) {
    for (const Overtaking& overtaking : all_) {
      if (sequenced.has(overtaking.store)) {
        sequenced.join(overtaking.earlier);
      }
    }
  }
  return sequenced;
}

History::Place History::choose_earlier_place(uint8_t bytes, const View& view) const {
  Place chosen = last_place();
  uint32_t candidates = 0;
  for (Place place = last_place(); place-- > 0;) {
    const Event& event = events_[place];
    if ((event.operation.bytes & bytes) != 0 && view.sees(event.moment)) {
      break;
    }
    if (event.stores_to(bytes) && one_in(++candidates)) {
      chosen = place;
    }
  }
  return chosen;
}

bool History::allows(Place place, Operation operation, const View& view,
                     const Overtakings& overtakings) const {
  if (place == last_place()) {
    return true;
  }
  const Operation next = events_[place].operation;
  if (operation.writes && (next.reads || (operation.bytes & ~next.bytes) != 0)) {
    return false;
  }
  if (!is_sequenced(operation)) {
    return true;
  }
  const VectorClock earlier = overtakings.complete(view_after(place, operation, view).sequenced);
  return std::none_of(events_.begin() + place, events_.end(), [&](const Event& later) {
    return later.stores_to(operation.bytes) && is_sequenced(later.operation) &&
           earlier.has(later.rank());
  });
}

uint64_t History::value_at(Place place, uint8_t bytes) const {
  uint64_t value = *memory_;
  for (Place later = last_place(); later-- > place;) {
    if (const Event& event = events_[later]; event.stores_to(bytes)) {
      value = with_bytes(value, event.operation.bytes, event.overwritten);
    }
  }
  return value;
}

// By the stores that the bytes come from.
View History::released_at(Place place, uint8_t bytes) const {
  View released;
  for (bytes &= stored_to_; bytes != 0 && place-- > 0;) {
    if (const Event& event = events_[place]; event.stores_to(bytes)) {
      released.join(event.view);
      bytes &= ~event.operation.bytes;
    }
  }
  return released;
}

bool History::follows_own_store(Place place, uint8_t bytes) const {
  while (place-- > 0) {
    if (const Event& event = events_[place]; event.stores_to(bytes)) {
      return event.moment.thread == g_running->index && event.operation.bytes == bytes;
    }
  }
  return false;
}

View History::view_after(Place place, Operation operation, View view) const {
  if (acquires(operation)) {
    view.join(released_at(place, operation.bytes));
  }
  uint8_t bytes = operation.writes && is_sequenced(operation) ? operation.bytes : 0;
  while (bytes != 0 && place-- > 0) {
    const Event& event = events_[place];
    if ((event.operation.bytes & bytes) != 0 && is_sequenced(event.operation)) {
      view.sequenced.join(event.view.sequenced);
      bytes &= event.operation.writes ? ~event.operation.bytes : 0xff;  // It follows the rest.
    }
  }
  return view;
}

void History::perform(Place place, Operation operation, uint64_t value, View& view,
                      Overtakings& overtakings) {
  const int self = g_running->index;
  view = view_after(place, operation, view);
  if (is_sequenced(operation)) {
    view.sequenced.tick(self);
    for (const Event& later : std::span(events_).subspan(place)) {
      if (later.stores_to(operation.bytes) && is_sequenced(later.operation)) {
        overtakings.add(view.sequenced, later.rank());
      }
    }
  }
  Event event{operation, view.happened.latest(self), 0, view};
  if (!operation.writes) {
    return insert_load(place, event);
  }
  if (releases(operation)) {
    view.happened.tick(self);
  } else {
    event.view = {};
  }
  if (operation.reads || follows_own_store(place, operation.bytes)) {
    event.view.join(released_at(place, operation.bytes));
  }
  insert_store(place, event, value);
}

// A thread's loads of one value share an event, so that a spin does not lengthen the history.
void History::insert_load(Place place, const Event& load) {
  for (Place earlier = place; earlier-- > 0 && !events_[earlier].stores_to(load.operation.bytes);) {
    Event& event = events_[earlier];
    if (event.moment.thread == load.moment.thread &&
        event.operation.bytes == load.operation.bytes &&
        event.operation.order == load.operation.order) {
      event.view = load.view;
      return;
    }
  }
  events_.insert(events_.begin() + place, load);
}

void History::insert_store(Place place, Event store, uint64_t value) {
  uint64_t& replaced = place == last_place() ? *memory_ : events_[place].overwritten;
  store.overwritten = std::exchange(replaced, with_bytes(replaced, store.operation.bytes, value));
  stored_to_ |= store.operation.bytes;
  events_.insert(events_.begin() + place, store);
}

void History::forget(uint8_t bytes) {
  std::erase_if(events_, [=](Event& event) { return (event.operation.bytes &= ~bytes) == 0; });
}

}  // namespace mw::sim
