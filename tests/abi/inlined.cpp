// Prints what the headers compile into programs and a library's debug information does not show.
// A change to any of it needs a new version of mw_internal_thread_v1, or a new soname.
#include <markword/uring.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <markword/markword.hpp>

#define SHOW(...) std::printf("%s = 0x%" PRIx64 "\n", #__VA_ARGS__, uint64_t{__VA_ARGS__})

namespace {

void show_layouts() {
  SHOW(sizeof(mw_monitor_t));
  SHOW(alignof(mw_monitor_t));
  SHOW(sizeof(markword::Monitor));
  SHOW(sizeof(mw_internal_lock_record));
  SHOW(offsetof(mw_internal_lock_record, object));
  SHOW(offsetof(mw_internal_lock_record, displaced));
  SHOW(offsetof(mw_internal_lock_record, thin));
  SHOW(offsetof(mw_internal_lock_record, depth));
  SHOW(offsetof(mw_internal_thread, records));
  SHOW(offsetof(mw_internal_thread, token));
  SHOW(offsetof(mw_internal_thread, bias_after));
  std::printf("class key = %s\n", typeid(markword::detail::ClassKey<int>).name());
}

void show_constants() {
  SHOW(MW_MAX_AGE);
  SHOW(MW_MAX_DEPTH);
  SHOW(MW_URING_EVENTFD);
  SHOW(MW_INTERNAL_TAG);
  SHOW(MW_INTERNAL_TAG_THIN);
  SHOW(MW_INTERNAL_STICKY);
  SHOW(MW_INTERNAL_THREAD);
  SHOW(MW_INTERNAL_PENALTY_SHIFT);
  SHOW(MW_INTERNAL_PENALTY_MAX);
  SHOW(MW_INTERNAL_PAYLOAD_SHIFT);
  SHOW(MW_INTERNAL_SLOT_BITS);
  SHOW(MW_INTERNAL_LEAVING);
}

uint64_t home_slot(uintptr_t address) {
  return mw_internal_home_slot(reinterpret_cast<const uint64_t*>(address));
}

void show_slots() {
  SHOW(home_slot(0x1008));
  SHOW(home_slot(0x7ffd'1234'5678));
  SHOW(home_slot(0x5555'dead'bee8));
}

// What an inlined enter and exit leave in the word and the lock record, for the library to find.
void show_round_trip(const char* start, uint64_t mark) {
  constexpr uint64_t kSlot = 17;
  std::array<uint64_t, 1024> words{};
  uint64_t& word = *std::find_if(words.begin(), words.end(), [](const uint64_t& candidate) {
    return mw_internal_home_slot(&candidate) == kSlot;
  });
  word = mark;
  mw_internal_thread self{};
  self.token = 0x7'00005'001;
  self.bias_after = 256;

  const auto show = [&](const char* call, int result) {
    const mw_internal_lock_record& record = self.records[kSlot];
    std::printf("%s: %s = %d, word %" PRIx64 ", record %s, displaced %" PRIx64 ", thin %" PRIx64
                "\n",
                start, call, result, word, record.object != 0 ? "taken" : "free", record.displaced,
                record.thin);
  };
  show("enter", mw_internal_fast_enter(&self, &word, true));
  show("exit", mw_internal_fast_exit(&self, &word) ? 1 : 0);
}

}  // namespace

int main() {
  show_layouts();
  show_constants();
  show_slots();
  show_round_trip("in a streak", 0x9'00005'ab4);
  show_round_trip("streak complete", 0x0'00005'ab4);
  show_round_trip("another's streak", 0x9'00003'ab4);
  show_round_trip("hashed", 0x9'fffff'ab4);
  show_round_trip("biased", 0x7'00005'ab5);
  show_round_trip("stale bias", 0x6'00005'ab5);
}
