// Prints what the headers compile into programs and a library's debug information does not show.
// A change to any of it needs a new version of mw_internal_thread_v1, or a new soname.
#include <markword/uring.h>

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

// The library must compute the same from the same.
void show_formulas() {
  constexpr uint64_t kToken = 0x7'00005'001;
  mw_internal_thread self{};
  self.bias_after = 256;
  SHOW(home_slot(0x1008));
  SHOW(home_slot(0x7ffd'1234'5678));
  SHOW(home_slot(0x5555'dead'bee8));
  SHOW(mw_internal_thin(0x9'00003'ab4, kToken, 17));
  SHOW(mw_internal_displaced(&self, 0x9'00005'ab4, kToken));
  SHOW(mw_internal_displaced(&self, 0x0'00005'ab4, kToken));
  SHOW(mw_internal_displaced(&self, 0x9'00003'ab4, kToken));
  SHOW(mw_internal_displaced(&self, 0x9'fffff'ab4, kToken));
}

}  // namespace

int main() {
  show_layouts();
  show_constants();
  show_formulas();
}
