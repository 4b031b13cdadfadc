// A profile in memory, to which any number of threads and processes add at once. Nothing here
// blocks, so a signal handler may use it too.
#pragma once

#include <algorithm>

#include "arch/port.hpp"
#include "lib/observe/profile/format.hpp"

namespace mw::profile {

// How many eighths of the room for entries may be used for another to go in. What grows with the
// program stops first. That leaves room for the locks, which alone keep the totals exact, and for
// an incident that comes after days.
enum class Room : uint8_t {
  sample = 2,  // A lock for which nobody has waited, and where it was made.
  repeat = 3,  // The same, if it seems to be hot.
  thread = 5,  // What tells threads apart.
  site = 6,    // What tells call sites apart.
  lock = 7,
  incident = 8,  // A stall, and what everything refers to.
};

class Space {
 public:
  constexpr Space() = default;
  Space(char* base, size_t capacity) : base_(base), timeline_(timeline_in(capacity)) {}

  template <class Entry>
  Entry& at(Ref ref) const {
    return *reinterpret_cast<Entry*>(base_ + ref);
  }

  [[nodiscard]] bool has(Room room) const { return load_hint(at<Header>(0).used) < limit_of(room); }

  // Has `fill` write a zeroed entry that is followed by `extra` bytes. 0 if there is no room.
  template <class Entry, class Fill>
  Ref append(size_t extra, Fill fill, Room room = Room::incident) {
    const Ref ref = allocate(in_whole_blocks(sizeof(Entry) + extra), room);
    if (ref != 0) {
      fill(at<Entry>(ref));
      shared(at<Head>(ref).tag).store(Entry::kTag, kRelease);  // For whoever reads the file.
    }
    return ref;
  }

  // The same for an entry that is followed by a text, which is given in two parts.
  template <class Entry, class Fill>
  Ref append(std::string_view first, std::string_view second, Fill fill) {
    return append<Entry>(first.size() + second.size() + 1, [&](Entry& entry) {
      fill(entry);
      std::ranges::copy(second, std::ranges::copy(first, reinterpret_cast<char*>(&entry + 1)).out);
    });
  }

  // The same for one that is given whole.
  template <class Entry>
  Ref append(Entry whole, Room room) {
    const auto fill = [&](Entry& entry) {
      whole.head = entry.head;
      entry = whole;
    };
    return append<Entry>(0, fill, room);
  }

  // Takes the place of the oldest, once the ring is full.
  void add_span(Ref tally, Nanos start, Nanos duration) {
    const uint64_t number = shared(at<Header>(0).spans).fetch_add(1, kRelaxed);  // Only a count.
    auto& span = at<SpanEntry>(timeline_ + number % ring_slots(timeline_) * kBlock);
    shared(span.head.tag).exchange(Tag::unwritten);  // Before any other byte.
    span = {{kBlock, Tag::unwritten}, tally, 0, start, duration};
    shared(span.head.tag).store(Tag::span, kRelease);  // For whoever reads the file.
  }

 private:
  [[nodiscard]] size_t limit_of(Room room) const {
    return size_t{timeline_} * static_cast<size_t>(room) / 8;
  }

  Ref allocate(size_t bytes, Room room) {
    const size_t limit = limit_of(room);
    const auto used = shared(at<Header>(0).used);
    uint64_t start = used.load(kRelaxed);  // The exchange below checks it.
    do {
      if (start > limit || bytes > limit - start) {
        return 0;
      }
    } while (!used.compare_exchange_weak(start, start + bytes));
    shared(at<Head>(start).size).exchange(bytes);  // Before any other byte of the entry.
    return start;
  }

  char* base_ = nullptr;
  Ref timeline_ = 0;
};

}  // namespace mw::profile
