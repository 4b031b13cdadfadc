#include "lib/observe/profile/window.hpp"

#include <utility>

#include "futex/clock.hpp"
#include "futex/fork.hpp"
#include "futex/memory.hpp"
#include "futex/sandbox.hpp"
#include "futex/spin.hpp"
#include "lib/observe/profile/blame.hpp"

namespace mw::profile {

constinit WindowControl g_window{};

namespace {

// For a process that cannot map memory later, or would pin all of it.
constexpr size_t kSmallWindow = 1 << 20;

// The thread that opens a window may have been stopped since. This is about 20 ms.
constexpr int kMostNaps = 60;

// Threads are spread over the counts, which keeps them off each other's cache lines.
constexpr int kCountBits = 4;
struct alignas(kCacheLine) Passes {
  int32_t count;
} g_passes[1 << kCountBits];

constinit uint32_t g_counted_generation = 0;  // The fork generation whose threads those are.
constinit uint32_t g_changer = 0;             // That of the thread which is changing the window.
constinit uint32_t g_windows = 0;
constinit bool g_is_dirty = false;
constinit bool g_memory_gets_pinned = false;
void (*g_on_open)() = nullptr;
constinit thread_local uint64_t t_awaited_serial = 0;

constexpr auto& g_request = g_window.request;
constexpr auto& g_status = g_window.status;

// Also false if the clock has been set back.
bool lease_holds() {
  const Nanos now = read_clock(counter_is_forbidden() ? CLOCK_REALTIME : CLOCK_REALTIME_COARSE);
  return shared(g_request.lease_end).load() - now < 2 * kLease;
}

bool is_open() {
  const uint64_t open = shared(g_status.open).load();
  return open != 0 && open == shared(g_request.serial).load() &&
         shared(g_counted_generation).load() == fork_generation() && lease_holds();
}

bool is_asked_for() {
  return shared(g_request.serial).load() != shared(g_status.answered).load() && lease_holds();
}

size_t with_index(size_t bytes) { return bytes + Arena::index_bytes(bytes); }

// The next three are for the changer, while the window is closed and nobody has a pass.

void unmap() {
  if (const Permit permit(Confinement::inherited); permit && g_status.memory != nullptr) {
    unmap_memory(std::exchange(g_status.memory, nullptr), with_index(g_status.bytes));
  }
}

void map(size_t bytes) {
  if (const Permit permit(Confinement::inherited);
      permit && g_status.memory == nullptr && map_blames()) {
    g_status.bytes = bytes;
    g_status.memory = map_private(with_index(bytes));
    g_is_dirty = false;
  }
}

bool open() {
  const size_t most = shared(g_memory_gets_pinned).load() ? kSmallWindow : kMaxBytes;
  const size_t wanted = in_whole_blocks(std::clamp<size_t>(g_request.bytes, kMinBytes, most));
  map(wanted);
  if (g_status.memory == nullptr) {
    return false;
  }
  if (std::exchange(g_is_dirty, true)) {
    for (uint64_t& word : std::span(reinterpret_cast<uint64_t*>(g_status.memory),
                                    with_index(g_status.bytes) / sizeof(uint64_t))) {
      if (word != 0) {  // A store would make the page resident.
        word = 0;
      }
    }
  }
  const size_t bytes = std::min(wanted, g_status.bytes);
  g_arena.open(g_status.memory, bytes, g_status.memory + g_status.bytes, /*for_good=*/false);
  g_arena.at<Header>(0) = g_request.header;
  g_arena.at<Header>(0).timeline = timeline_in(bytes);
  shared(g_windows).fetch_add(1);
  g_on_open();
  return true;
}

// Runs the function unless another thread is changing the window. A forked child has none of the
// threads that did so or had passes, and has no window.
template <class Change>
bool as_changer(Change change) {
  const uint32_t generation = fork_generation();
  const uint32_t changer = shared(g_changer).load();
  if (changer == generation || !cas(g_changer, changer, generation)) {
    return false;
  }
  if (shared(g_counted_generation).load() != generation) {
    shared(g_status.open).store(0);
    for (Passes& passes : g_passes) {
      shared(passes.count).store(0);
    }
    shared(g_counted_generation).store(generation);
  }
  change();
  shared(g_changer).store(0);
  return true;
}

bool is_vacant() {
  return shared(g_status.open).load() == 0 &&
         std::ranges::none_of(g_passes, [](Passes& some) { return shared(some.count).load() > 0; });
}

void follow_request() {
  if (is_open()) {
    return;
  }
  shared(g_status.open).store(0);
  if (!is_vacant()) {
    return;
  }
  unmap();
  const uint64_t serial = shared(g_request.serial).load();
  if (is_asked_for()) {
    shared(open() ? g_status.open : g_status.refused).store(serial);
    shared(g_status.answered).store(serial);
  } else {
    shared(*g_window.is_recording).store(false);  // A new command may lose this race. It repeats.
  }
}

}  // namespace

void allow_windows(bool& is_recording, void (*on_open)(), uint64_t filters) {
  g_on_open = on_open;
  g_window.known_filters = filters;
  g_window.program = &g_program;
  shared(g_window.is_recording).store(&is_recording);
}

void set_window_aside() {
  shared(g_window.known_filters).store(UINT64_MAX);
  if (shared(g_window.is_recording).load() != nullptr && !shared(g_memory_gets_pinned).load()) {
    as_changer([] { map(kSmallWindow); });
  }
}

void give_up_window() {
  shared(g_memory_gets_pinned).store(true);
  as_changer([] {
    if (is_vacant()) {
      unmap();
    }
  });
}

// Both parts only rise. Relaxed: a pass orders it, and without one it is a hint.
uint32_t session() { return fork_generation() + load_hint(g_windows); }

// A wait that began while another thread opens the window would be missed, so each thread gives
// that one a moment, once.
bool WindowPass::take(bool may_change) {
  if (take_if_open() || !may_change) {
    return count_ != nullptr;
  }
  const uint64_t serial = load_hint(g_request.serial);
  int naps = std::exchange(t_awaited_serial, serial) != serial ? kMostNaps : 0;
  for (Nap nap; !as_changer(follow_request) && is_asked_for() && naps > 0; --naps) {
    nap.take();
  }
  return take_if_open();
}

bool WindowPass::take_if_open() {
  if (!is_open()) {
    return false;
  }
  int32_t& count =
      g_passes[key_of(reinterpret_cast<uintptr_t>(&t_awaited_serial)) >> (64 - kCountBits)].count;
  shared(count).fetch_add(1);
  if (shared(g_status.open).load() == 0) {
    shared(count).fetch_sub(1);
    return false;
  }
  count_ = &count;
  return true;
}

bool has_early_waiters(const void* object) {
  return std::ranges::any_of(g_window.early, [=](const EarlyWaiters& early) {
    return load_hint(early.object) == object && load_hint(early.count) != 0;
  });
}

Nanos take_early_blame(const void* object, Nanos now) {
  for (EarlyWaiters& early : g_window.early) {
    if (load_hint(early.object) == object) {
      return shared(early.count).exchange(0) * (now - g_arena.at<Header>(0).start_ns);
    }
  }
  return 0;
}

}  // namespace mw::profile
